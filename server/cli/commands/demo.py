from agent_time_machine.resources.escaping import printable
from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.terminal import bold, green


@tm_command("demo")
def command(tm: Invocation) -> None:
    """Break a small project in a temporary folder, and mend it through the MCP server."""
    from agent_time_machine.server.demo.run import run_demo

    def narrate(line: str, heading: bool) -> None:
        tm.tell([f"\n{bold(line)}" if heading else f"  {printable(line)}"])

    result = run_demo(narrate)
    ending = "The temporary folder is gone, and nothing of yours was touched."
    tm.report(result, ["", f"{green('Every check passed.')} {ending}"])
