from agent_time_machine.server.actions import recording
from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.terminal import folder


@tm_command("resume", examples=["tm resume"])
def command(tm: Invocation) -> None:
    """Record this workspace again after a pause."""
    result = recording.resume(tm.ctx)
    state = "is recorded again" if result["was_paused"] else "was not paused"
    tm.report(result, [f"{folder(result['workspace'])} {state}."])
