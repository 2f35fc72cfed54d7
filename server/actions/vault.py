"""Choosing the vault's keys."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.runtime.environment import real_path
from agent_time_machine.store.home import sealing, settings, vault, vault_key
from agent_time_machine.store.home.sealing import Key
from agent_time_machine.store.model.errors import cannot_write


class VaultResult(TypedDict):
    recipients: list[str]
    # None where the private key is kept elsewhere.
    identity: str | None
    created: bool
    warnings: list[str]


def init(ctx: Context, identity: str | None = None, recipients: Sequence[str] = ()) -> VaultResult:
    """With neither argument, a vault that has a key keeps it."""
    home = ctx.home
    before = home.config().shared
    wanted = [*map(sealing.check_recipient, recipients)]
    path = real_path(identity) if identity else vault_key.key_file(home, before)
    vault_key.check_place(home, path)
    keep = bool(before.vault_recipients) and not wanted and not identity
    key, created = None, False
    if path.exists() and (identity or not wanted):
        key = Key.load(path)
    elif not keep and (identity or not wanted):
        key, created = Key.new(), True
    known = [*before.vault_recipients]
    if keep or (not wanted and key and known and not vault.problem(known) and key.fits(known)):
        wanted = known
    else:
        wanted = sealing.recipients_with(key, wanted)
    home.create()
    try:
        if key is not None and created:
            key.save(path)  # First, so that nothing is ever sealed to a key that was not kept.
        place = {"vault_key": str(path)} if key else {}
        on = {} if before.vault else {"vault": True}
        settings.put(home.config_file, {"vault_recipients": wanted, **place, **on})
    except OSError as error:
        raise cannot_write(Path(error.filename or home.path).parent, error) from error
    warnings = ctx.catch_up()
    if known and not set(known) & set(wanted):
        warnings.append(
            "The vault has a new key. Versions that were sealed before still need the old one: "
            "to restore them, add its line to the new key's file."
        )
    if (own := vault_key.noted_key_file(home)) and (key is None or own.resolve() != path.resolve()):
        warnings.append(f"What was sealed until now needs {own}, which stays where it is.")
    if keep and key is None:
        warnings.append(f"The key is not in {path}. It is needed only to restore a credential.")
    return {
        "recipients": wanted,
        "identity": str(path) if key else None,
        "created": created,
        "warnings": warnings,
    }
