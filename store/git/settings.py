"""The settings that git would read if it ran in some folder."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from agent_time_machine.store.git.repository import Repository


def settings_in(user_home: Path, config_home: Path, cwd: str) -> Iterator[tuple[str, str]]:
    """Each name in lower case, as in "alias.co", with its value. The strongest come last."""
    from dulwich.config import ConfigFile

    files = [config_home / "git" / "config", user_home / ".gitconfig"]
    folders = (Path(cwd), *Path(cwd).parents) if os.path.isdir(cwd) else ()
    if found := next(filter(None, (Repository.at(os.fsencode(one)) for one in folders)), None):
        files.append(Path(os.fsdecode(found.common_dir), "config"))
    for file in filter(os.path.isfile, files):
        with contextlib.suppress(OSError, ValueError, IndexError):
            parsed = ConfigFile.from_path(file)
            for section in parsed.sections():
                for key, value in parsed.items(section):
                    yield os.fsdecode(b".".join((*section, key)).lower()), os.fsdecode(value)
