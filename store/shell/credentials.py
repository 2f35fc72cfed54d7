"""Whether a command line opens a credential file, so that its output may show one."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from agent_time_machine.store.model.file_names import names_credential

if TYPE_CHECKING:
    from agent_time_machine.store.shell.targets import Targets

_CREDENTIAL_FOLDERS = (".aws", ".ssh", ".gnupg", ".kube", ".docker")
_NOT_SEARCHED = (".git", "node_modules", ".venv")
_MOST_SEARCHED = 20_000


def reads_credential(targets: Targets) -> bool:
    """By name, or by printing from a folder that holds one, as `grep -r KEY .` may."""
    return any(map(names_credential, targets.reads)) or any(map(holds_credential, targets.shows))


def holds_credential(path: str) -> bool:
    """Whether it is a credential file, or a folder with one somewhere in it."""
    if names_credential(path) or os.path.basename(path) in _CREDENTIAL_FOLDERS:
        return True
    seen = 0
    for folder, folders, files in os.walk(path):
        folders[:] = [name for name in folders if name not in _NOT_SEARCHED]
        seen += len(folders) + len(files)
        paths = (os.path.join(folder, name) for name in files)
        if seen > _MOST_SEARCHED or any(map(names_credential, paths)):
            return True
    return False
