import click

from agent_time_machine.resources.messages import error_text
from agent_time_machine.server.actions import vault
from agent_time_machine.server.cli import asking
from agent_time_machine.server.cli.invocation import Invocation, tm_command, tm_group
from agent_time_machine.server.cli.options import file_option, recipient_option
from agent_time_machine.server.cli.terminal import folder, warning
from agent_time_machine.store.model.errors import TimeMachineError

command = tm_group("vault", "Keep credential files, such as .env, encrypted in the history.")


@tm_command(
    "init",
    group=command,
    examples=["tm vault init", "tm vault init --identity /media/usb/vault.key"],
)
@file_option(
    "--identity",
    "The private key's file, outside the home. A new key is made if it does not exist.",
)
@recipient_option
def init(tm: Invocation, identity: str | None, recipients: tuple[str, ...]) -> None:
    """Turn the vault on, for every workspace.

    From now on, files named like credentials are saved encrypted with age. Only your own
    `tm restore` and `tm undo` bring them back, and nothing ever shows their content.
    """
    if identity == "":
        raise click.UsageError("--identity needs a file's name.")
    result = vault.init(tm.ctx, identity, recipients)
    tm.report(result, vault_lines(result))


def offer_vault(tm: Invocation) -> None:
    """For `tm setup`, in a terminal."""
    if vault.is_on(tm.ctx.home):
        return
    asking.present(tm, ["Files such as .env are not saved, so one that is deleted is gone."])
    if not asking.agrees("Keep them too, encrypted?"):
        asking.present(tm, ["To do that later, run `tm vault init`."])
        return
    try:
        asking.present(tm, vault_lines(vault.init(tm.ctx)))
    except TimeMachineError as error:  # The rest of the setup does not depend on it.
        asking.present(tm, [warning(f"The vault is still off. {error_text(error)}")])


def vault_lines(result: vault.VaultResult) -> list[str]:
    lines = ["The vault is on: files such as .env are saved, encrypted."]
    if key := result["identity"]:
        lines.append(
            f"Its {'new ' if result['created'] else ''}key is {folder(key)}. "
            "Keep a copy elsewhere: without it, nothing in the vault comes back."
        )
    else:
        lines.append("Before you restore one, name its key: `tm vault init --identity FILE`.")
    return [*lines, *map(warning, result["warnings"])]
