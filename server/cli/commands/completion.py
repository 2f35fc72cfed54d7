import click

from agent_time_machine.server.cli.invocation import Invocation, tm_command
from agent_time_machine.server.cli.shells import SHELLS


@tm_command(
    "completion",
    examples=[
        'eval "$(tm completion bash)"    # in ~/.bashrc',
        'eval "$(tm completion zsh)"     # in ~/.zshrc, after compinit',
        "tm completion fish | source     # in ~/.config/fish/config.fish",
    ],
)
@click.argument("shell", type=click.Choice(list(SHELLS)))
def command(tm: Invocation, shell: str) -> None:
    """Print the script that completes commands, ids, labels and paths."""
    script = SHELLS[shell]
    tm.report({"shell": shell, "script": script}, [script.rstrip("\n")])
