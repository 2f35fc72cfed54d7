"""The settings that git would read for one repository, with the files that they include.

Nothing here raises. A file that cannot be read or parsed has no settings.
"""

import os
import re
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.store.git.ignore import IgnoreFile
from agent_time_machine.store.git.repository import Repository
from agent_time_machine.store.platform.reading import read_or_empty

_MAX_DEPTH = 10  # of includes, as in git
_ANY, _ABOUT_IGNORING = rb"\[", rb"(?i)excludesfile|ignorecase|\[\s*include"


class Ignoring(NamedTuple):
    """What a repository's verdicts depend on, besides its .gitignore files."""

    # The weakest first. They may not exist.
    files: tuple[bytes, ...]
    folds_case: bool


class Settings(NamedTuple):
    user_home: bytes
    config_home: bytes
    # None for the user's own settings alone.
    repository: Repository | None

    def items(self, wanted: bytes = _ANY) -> Iterator[tuple[bytes, bytes]]:
        """Each name in lower case, as in b"alias.co", with its value. The strongest come last.

        A file in which the pattern `wanted` finds nothing is not parsed.
        """
        files = [self.config_home + b"/git/config", self.user_home + b"/.gitconfig"]
        if self.repository:
            files += [self.repository.common_dir + b"/config"]
            files += [self.repository.git_dir + b"/config.worktree"]
        for file in files:
            yield from self._items_of(file, wanted, 0)

    def ignoring(self, top: bytes) -> Ignoring:
        """`top` is the checkout's folder. There is one excludes file: the strongest that is set."""
        found = dict(self.items(_ABOUT_IGNORING))
        own = self._expanded(found.get(b"core.excludesfile", self.config_home + b"/git/ignore"))
        files = [os.path.join(top, own)] if own else []
        files += [self.repository.common_dir + b"/info/exclude"] if self.repository else []
        folds = found.get(b"core.ignorecase", b"").lower() in (b"true", b"yes", b"on", b"1")
        return Ignoring(tuple(files), folds)

    def _items_of(self, file: bytes, wanted: bytes, depth: int) -> Iterator[tuple[bytes, bytes]]:
        data = read_or_empty(file)
        if depth > _MAX_DEPTH or not re.search(wanted, data):
            return
        for section, key, value in _parse(data):
            yield b".".join((*section, key)).lower(), value
            kind = (section[0].lower(), key.lower(), len(section))
            if kind == (b"include", b"path", 1) or (
                kind == (b"includeif", b"path", 2) and self._holds(section[1], file)
            ):
                included = os.path.join(os.path.dirname(file), self._expanded(value))
                yield from self._items_of(included, wanted, depth + 1)

    def _holds(self, condition: bytes, file: bytes) -> bool:
        """That of an `includeIf`, such as `gitdir:~/work/`."""
        if self.repository is None:
            return False
        if (glob := condition.removeprefix(b"hasconfig:remote.*.url:")) != condition:
            own = _parse(read_or_empty(self.repository.common_dir + b"/config"))
            urls = (url for at, key, url in own if (at[0], key.lower()) == (b"remote", b"url"))
            return any(_matches(glob, url) for url in urls)
        kind, _, glob = condition.partition(b":")
        glob += b"**" * glob.endswith(b"/")
        if kind == b"onbranch":
            return _matches(glob, self.repository.position().branch.encode())
        if glob.startswith(b"./"):
            glob = os.path.realpath(os.path.dirname(file)) + glob[1:]
        glob = self._expanded(glob)
        glob = glob if os.path.isabs(glob) else b"**/" + glob
        spellings = (self.repository.git_dir, os.path.realpath(self.repository.git_dir))
        is_folder = kind in (b"gitdir", b"gitdir/i")
        return is_folder and any(_matches(glob, one, kind == b"gitdir/i") for one in spellings)

    def _expanded(self, path: bytes) -> bytes:
        return self.user_home + path[1:] if path.startswith(b"~/") else path


def settings_in(user_home: Path, config_home: Path, cwd: str) -> Iterator[tuple[str, str]]:
    """`Settings.items` as text, for a git that runs in this folder."""
    folders = (Path(cwd), *Path(cwd).parents) if os.path.isdir(cwd) else ()
    found = next(filter(None, (Repository.at(os.fsencode(one)) for one in folders)), None)
    for name, value in Settings(bytes(user_home), bytes(config_home), found).items():
        yield os.fsdecode(name), os.fsdecode(value)


def _parse(data: bytes) -> Iterator[tuple[tuple[bytes, ...], bytes, bytes]]:
    from dulwich.config import ConfigFile

    try:
        # dulwich would take an included file's `~` from the environment, and has no repository.
        parsed = ConfigFile.from_file(BytesIO(data), file_opener=lambda _: BytesIO())
    except (ValueError, IndexError):
        return
    for section in parsed.sections():
        yield from ((section, *item) for item in parsed.items(section) if b"\0" not in item[1])


def _matches(glob: bytes, text: bytes, fold_case: bool = False) -> bool:
    """A condition's pattern reads as an anchored line of an ignore file does."""
    glob, text = (re.sub(rb"/+", b"/", one).lstrip(b"/") for one in (glob, text))
    return bool(IgnoreFile(b"/" + glob, fold_case).match(text, True))
