import click

from agent_time_machine.server.actions import vault
from agent_time_machine.server.cli.invocation import Invocation, tm_command, tm_group
from agent_time_machine.server.cli.options import file_option, recipient_option
from agent_time_machine.server.cli.terminal import folder, warning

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
    """Choose the vault's key, for every workspace.

    Files named like credentials are saved encrypted with age, to a key that is made when it is
    first needed. Use this to make it now, to use another, or to say where it has gone.
    """
    if identity == "":
        raise click.UsageError("--identity needs a file's name.")
    result = vault.init(tm.ctx, identity, recipients)
    tm.report(result, vault_lines(result))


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
