from agent_time_machine.server.actions import recording
from agent_time_machine.server.cli.invocation import Invocation, tm_command


@tm_command("stop", examples=["tm stop"])
def command(tm: Invocation) -> None:
    """End the background recorder.

    The next hook, command or server that needs it starts it again.
    """
    result = recording.stop(tm.ctx)
    tm.report(
        result, ["The recorder has stopped." if result["stopped"] else "No recorder was running."]
    )
