"""Today's ordinary files, found by the many ways in which tools and imports spell them."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import islice
from urllib.parse import unquote

from agent_time_machine.store.history.edits import is_ordinary, read_lines
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Entry, is_folder, is_ignored
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.paths import decode_path, encode_path
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.syntax.source import Source
from agent_time_machine.store.workspace import Workspace

_INSTALLED = re.compile(r".*/(?:site|dist)-packages/")
_FOREIGN = re.compile(
    r"(?:^|/)(?:node_modules|lib/python[\d.]*|Python\d+/Lib|rustc|\.cargo|pkg/mod|usr/include"
    r"|go/src/(?:runtime|testing))/"
)
_MOST_LISTED = 30_000
_LONGEST_SOURCE = 30_000
# Bytes of code that get a syntax tree, which stays in memory. A file's versions share theirs.
_MOST_PARSED = 3_000_000
_TEST_PATH = re.compile(
    r"(?:^|/)(?:tests?|__tests__|specs?)/|(?:^|/)(?:test_[^/]*|tests?\.\w+|conftest\.py)$"
    r"|(?:[._-](?:test|spec)s?|Tests?)\.\w+$"
)


@lru_cache(maxsize=4096)
def is_test_file(path: str) -> bool:
    return _TEST_PATH.search(path) is not None


class Files:
    def __init__(self, workspace: Workspace, state: bytes) -> None:
        self._workspace = workspace
        self.privacy = Privacy(workspace)
        self._root = workspace.trees.root(state)
        self._sources: dict[tuple[str, bytes], Source] = {}
        self._latest: dict[str, Source] = {}
        self._parsed = 0
        self._located: dict[tuple[str, str], str | None] = {}

    def entry(self, path: str) -> Entry | None:
        return self._workspace.trees.lookup(self._root, encode_path(path))

    def has(self, path: str) -> bool:
        return is_ordinary(self.entry(path))

    def source(self, path: str) -> Source:
        """Empty if it is private, or no ordinary text file."""
        entry = self.entry(path)
        return self.version(path, entry.oid if entry and is_ordinary(entry) else b"")

    def version(self, path: str, oid: bytes) -> Source:
        if (path, oid) not in self._sources:
            try:
                private = self.privacy.of_version(encode_path(path), oid)
                lines = [] if private else read_lines(self._workspace, oid)
            except Damaged:
                lines = []
            like = self._latest.get(path)
            source = Source(path, lines, like)
            self._sources[path, oid] = self._latest[path] = source
            if len(lines) > _LONGEST_SOURCE or max(map(len, lines), default=0) > _LONGEST_SOURCE:
                source.language, source.is_code = "", False  # Generated, so read as data.
            if source.is_code:
                self._parsed += sum(map(len, set(lines).difference(like.lines if like else ())))
                if self._parsed > _MOST_PARSED:
                    source.tree = None
        return self._sources[path, oid]

    def beside(self, folder: str) -> list[str]:
        children = self._workspace.trees.children(self.entry(folder))
        names = sorted(name for name, entry in children.items() if is_ordinary(entry))
        return [posixpath.join(folder, decode_path(name)) for name in names]

    def ending_with(self, tail: str) -> list[str]:
        named = self._by_name.get(posixpath.basename(tail).lower(), ())
        return [path for path in named if f"/{path}".lower().endswith(f"/{tail}".lower())]

    def locate(self, spelt: str, near: str = "") -> str | None:
        """The file that a tool means, though it ran in a container, on Windows or in a subfolder.

        `near` is a folder or a package, which decides between files of one name.
        """
        if (spelt, near) not in self._located:
            self._located[spelt, near] = self._locate(spelt, near)
        return self._located[spelt, near]

    def _locate(self, spelt: str, near: str) -> str | None:
        spelt = spelt.removeprefix(f"{self._workspace.root.as_posix()}/")
        if installed := _INSTALLED.match(spelt):  # It may be this project, installed.
            tail = spelt[installed.end() :]
            return next((p for p in (tail, f"src/{tail}") if self.has(p)), None)
        if _FOREIGN.search(spelt) and not self.has(spelt):
            return None
        # Words before a path, such as a function's name, cannot be told from a path with spaces.
        for text in dict.fromkeys([spelt, unquote(spelt), spelt.rpartition(" ")[2]]):
            parts = [part for part in posixpath.normpath(text).split("/") if part not in ("", "..")]
            tails = ["/".join(parts[start:]) for start in range(len(parts))][-12:]
            exact = [posixpath.normpath(f"{near}/{text}")] * bool(near) + tails[:1]
            if found := next(filter(self.has, exact), None):
                return found
            rooted = text.startswith("/") or text[1:2] == ":"
            for tail in tails:
                if self.has(tail):
                    return tail
                if "/" not in tail and len(tails) > 1 and not (rooted and len(tails) == 2):
                    break
                if alike := self.ending_with(tail):
                    return max(alike, key=lambda path: _closeness(path, near))
        return None

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        named: dict[str, list[str]] = {}
        for path in islice(self._every(), _MOST_LISTED):
            named.setdefault(posixpath.basename(path).lower(), []).append(path)
        return named

    def _every(self) -> Iterator[str]:
        """Shallow ones first."""
        folders = [(b"", self._root)]
        for path, folder in folders:
            for name, entry in self._workspace.trees.children(folder).items():
                if is_ordinary(entry):
                    yield decode_path(paths.join(path, name))
                elif is_folder(entry) and not is_ignored(entry):
                    folders.append((paths.join(path, name), entry))


def _closeness(path: str, near: str) -> tuple[bool, int]:
    folder = posixpath.dirname(path)
    in_package = bool(folder) and f"/{near}".endswith(f"/{folder}")
    return in_package, len(posixpath.commonprefix([folder, near]))
