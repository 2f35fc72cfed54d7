"""A backup's policy: where it goes, and who can read it. Only a person's command sets one."""

import ipaddress
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from agent_time_machine.server.actions.brain.backing_up import record_locally
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.runtime.environment import real_path
from agent_time_machine.store.brain import backup, layout
from agent_time_machine.store.brain.brain import Brain, Policy
from agent_time_machine.store.home import sealing
from agent_time_machine.store.home.sealing import Key
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.platform import system
from agent_time_machine.store.remote.remotes import Remote, check_address, connect


class Proposal(NamedTuple):
    brain: Brain
    policy: Policy
    # A key that is not on disk yet.
    new_key: Key | None
    # The user has not yet confirmed that one of these keys is kept off this machine.
    keys_changed: bool
    warnings: list[str]

    def result(self, *, applied: bool) -> dict[str, Any]:
        about = {"agent": self.brain.profile.agent, "dir": str(self.brain.root)}
        return about | self.policy._asdict() | {"applied": applied, "warnings": self.warnings}


def propose(
    brain: Brain,
    remote: str,
    recipients: Sequence[str] = (),
    identity: str | None = None,
    token_file: str | None = None,
) -> Proposal:
    """Checks everything and writes nothing. What is not given stays as it was."""
    if not brain.root.is_dir():
        raise BadInput(
            f"{brain.root} does not exist.",
            hint="Name the agent's home with --agent or --dir, or run `tm brain restore` first.",
        )
    address, old = check_address(remote), brain.policy if brain.has_policy else None
    token = real_path(token_file) if token_file is not None else None
    if token is None and old and old.token_file and old.remote == address:
        token = Path(old.token_file)
    key_file = real_path(identity) if identity is not None else None
    new_key = None
    if old and not recipients and key_file is None:
        wanted, key_file = old.recipients, Path(old.identity) if old.identity else None
    else:
        if not recipients:
            key_file = key_file or brain.home.config_home / "time-machine" / "brain.key"
        key = None if key_file is None else Key.load(key_file) if key_file.exists() else Key.new()
        new_key = key if key_file and not key_file.exists() else None
        wanted = sealing.recipients_with(key, recipients)
    places = {"TM_HOME": brain.home.path, "The token": token, "The key": key_file}
    places["The remote"] = real_path(address) if os.path.isabs(address) else None
    for what, place in places.items():
        if place is not None and place.is_relative_to(brain.root):
            raise BadInput(
                f"{what} is inside {brain.root}, which the agent edits.",
                hint="Move it out of that folder, and run this again.",
            )
    policy = Policy(address, wanted, *(str(path) if path else None for path in (key_file, token)))
    warnings = token_warnings(address, token)
    if not os.path.isabs(address) or os.path.exists(os.path.join(address, "HEAD")):
        warnings += _remote_warnings(
            brain, connect(address, policy.token_file, Path(tempfile.gettempdir()))
        )
    return Proposal(brain, policy, new_key, not old or old.recipients != wanted, warnings)


def save_key(proposal: Proposal) -> None:
    """Before the person is asked about it, so that they can copy it."""
    if proposal.new_key is not None and proposal.policy.identity is not None:
        proposal.new_key.save(Path(proposal.policy.identity))


def adopt(ctx: Context, proposal: Proposal) -> None:
    brain, policy = proposal.brain, proposal.policy
    if os.path.isabs(policy.remote):
        connect(policy.remote, None, brain.folder, create=True).branches()
    brain.set_policy(policy)
    proposal.warnings.extend(record_locally(ctx, brain))


def token_warnings(address: str, token: Path | None) -> list[str]:
    warnings = []
    if token is not None and token.exists() and not system.is_private(token):
        warnings.append(f"Other users may read the token. {system.how_to_close(token)}")
    if token is not None and address.startswith("http://") and not _is_loopback(address):
        warnings.append("Over http://, the token crosses the network in the clear. Use https://.")
    return warnings


def _remote_warnings(brain: Brain, remote: Remote) -> list[str]:
    branches = remote.branches()
    branch, files = backup.find_main(remote, branches, brain.profile)
    held = layout.brain_part(files or {})
    if held and all(layout.brain_part(sent.files) != held for sent in brain.files.candidates()):
        return [
            f"{branch} there already holds other files, and is never overwritten. If they are this "
            "agent's, merge them into this home with `tm brain restore`."
        ]
    if branch != layout.MAIN:
        return [f"{layout.MAIN} there is another agent's, so this one uses {branch}."]
    return []


def _is_loopback(address: str) -> bool:
    host = urlsplit(address).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
