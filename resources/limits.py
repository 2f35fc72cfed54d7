"""Why a file is over a limit: its size, the limit, and the way to change that."""

import os
import stat

from agent_time_machine.resources.wording import size
from agent_time_machine.store.model.entries import SIZE_LIMITS, Entry, Reason, gap_size
from agent_time_machine.store.model.file_names import is_credential
from agent_time_machine.store.platform import fs
from agent_time_machine.store.workspace import Workspace

_MB = 1 << 20


def over_limit(workspace: Workspace, path: bytes, gap: Entry) -> str | None:
    """None if the gap has another reason."""
    if gap.reason is Reason.TOO_MANY:
        from agent_time_machine.store.scanning.scan import MOST_ENTRIES

        return f"past the limit of {MOST_ENTRIES:,} files; exclude others in config.toml"
    if gap.reason not in SIZE_LIMITS:
        return None
    from agent_time_machine.store.scanning.saving import IGNORED_FILE_LIMIT, IGNORED_TOTAL_LIMIT
    from agent_time_machine.store.scanning.sealer import LARGEST_SEALED

    settings, known = workspace.settings(), gap_size(gap) or _size_on_disk(workspace, path, gap)
    its = "" if known is None else f"{size(known)}, "
    if gap.reason is Reason.QUOTA:
        quota = size(int(settings.quota_mb * _MB))
        return f"{its}the store was at its quota ({quota}); raise quota_mb in config.toml"
    if gap.reason is Reason.IGNORED_LIMIT:
        limits = f"{size(IGNORED_FILE_LIMIT)} each, {size(IGNORED_TOTAL_LIMIT)} in all"
        return (
            f"{its}git-ignored, and over the limit for such files ({limits}); "
            "add it to include in config.toml"
        )
    limit = int(settings.max_file_mb * _MB)
    if is_credential(path) and limit > LARGEST_SEALED:
        return f"{its}larger than the vault takes ({size(LARGEST_SEALED)})"
    if known is not None and known <= limit:
        return f"{its}larger than the limit was then; max_file_mb is now {size(limit)}"
    return f"{its}larger than max_file_mb ({size(limit)}); raise that in config.toml"


def _size_on_disk(workspace: Workspace, path: bytes, gap: Entry) -> int | None:
    """A gap of format 1 has no size, but tells whether the file there is still that one."""
    from agent_time_machine.store.scanning.scanned_file import file_gap, is_same_gap

    try:
        status = fs.lstat(os.path.join(os.fsencode(workspace.root), path))
    except OSError:
        return None
    is_same = not gap.mark or is_same_gap(
        gap, file_gap(gap.reason or Reason.TOO_LARGE, gap.area, status)[0]
    )
    return status.st_size if is_same and not stat.S_ISDIR(status.st_mode) else None
