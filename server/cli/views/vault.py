"""The vault's state, in words."""

from agent_time_machine.resources.models import VaultStatusResult
from agent_time_machine.server.cli.terminal import folder


def vault_text(vault: VaultStatusResult) -> str:
    """It follows "Credentials are"."""
    if not vault["enabled"]:
        return "not saved, since `vault` is false"
    if vault["key"] is None:
        return "saved encrypted; the key is kept off this machine"
    if not vault["key_exists"]:
        return f"saved encrypted; the key will be made in {folder(vault['key'])}"
    return f"saved encrypted; the key is {folder(vault['key'])}"
