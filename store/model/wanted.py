"""Which paths a scan is asked to look at, and how hard."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from agent_time_machine.store.model import paths

# With no flag, a file is read only if its stamp changed, and a folder is not listed.
DEEP = 1  # Everything under it too.
REREAD = 2  # Read this very file, whatever its stamp says.
NAMED = 4  # A call or a plan names it, so the limits on ignored files are lifted.
ABOVE_NAMED = 8


class Wanted:
    __slots__ = ("below", "flags")

    def __init__(self, flags: int = 0) -> None:
        self.flags = flags
        self.below: dict[bytes, Wanted] = {}

    def __bool__(self) -> bool:
        return bool(self.flags or self.below)

    @classmethod
    def of(cls, chosen: Iterable[bytes], flags: int) -> Wanted:
        wanted = cls()
        for path in chosen:
            wanted.add(path, flags)
        return wanted

    def add(self, path: bytes, flags: int = 0) -> Wanted:
        node = self
        for name in paths.parts(path):
            if flags & NAMED:
                node.flags |= ABOVE_NAMED
            child = node.below.get(name)
            if child is None:
                child = node.below[name] = Wanted()
            node = child
        node.flags |= flags
        return node

    def paths_in(self, path: bytes) -> Iterator[bytes]:
        """The outermost paths that are wanted at or below this one, or itself if a parent is."""
        node = self
        for name in paths.parts(path):
            if node.flags & DEEP:
                break
            node = node.below.get(name) or Wanted()
        if node.flags & (DEEP | REREAD):
            yield path
        else:
            for name in node.below:
                yield from self.paths_in(paths.join(path, name))

    def with_alias(self, name: bytes, alias: bytes) -> Wanted:
        """A copy that also wants of `alias` whatever this wants of `name`."""
        both, copy = Wanted(), Wanted(self.flags)
        for one in (name, alias):
            both.merge(self.below.get(one) or Wanted())
        copy.below = self.below | {alias: both}
        return copy

    def merge(self, other: Wanted) -> None:
        self.flags |= other.flags
        for name, node in other.below.items():
            self.below.setdefault(name, Wanted()).merge(node)
