"""The ref of each snapshot: a file of its own when new, and later a line in `packed-refs`."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

from agent_time_machine.store import durable

FOLDER = "refs/time-machine"
_PACKED = re.compile(rf"^([0-9a-f]{{40}}) {FOLDER}/(\w+)$", re.MULTILINE | re.ASCII)
_LOOSE = re.compile(r"[0-9a-f]{40}\n?")


class Refs:
    def __init__(self, repository: Path) -> None:
        self._repository = repository
        self._folder = f"{repository}/{FOLDER}"
        self._packed = f"{repository}/packed-refs"

    def is_loose(self, snapshot_id: str) -> bool:
        return os.path.exists(f"{self._folder}/{snapshot_id}")

    def write(self, snapshot_id: str, commit: bytes) -> None:
        """Not synced: the ledger's log holds the ref until it is packed."""
        path, line = f"{self._folder}/{snapshot_id}", commit.hex().encode() + b"\n"
        try:
            durable.replace(path, line, synced=False, scratch=self._repository)
        except FileNotFoundError:  # Stock git removes the folder when it packs.
            os.makedirs(self._folder, exist_ok=True)
            durable.replace(path, line, synced=False, scratch=self._repository)

    def all(self) -> dict[str, bytes]:
        """Each snapshot's commit. What cannot be read is left out."""
        return {name: bytes.fromhex(commit) for name, commit in self._spelt().items()}

    def pack(self, changes: Mapping[str, bytes]) -> None:
        """Make every ref durable, with these changes; an empty one deletes. Needs the lock."""
        refs = self._spelt() | {name: commit.hex() for name, commit in changes.items()}
        lines = [f"{commit} {FOLDER}/{name}\n" for name, commit in sorted(refs.items()) if commit]
        durable.replace(self._packed, "".join(["# pack-refs with: sorted \n", *lines]).encode())
        if loose := self._loose_names():
            for name in loose:
                os.unlink(f"{self._folder}/{name}")
            durable.sync(self._folder)

    def _spelt(self) -> dict[str, str]:
        # The loose ones first: packing may move them while we read.
        loose = {name: _read(f"{self._folder}/{name}") for name in self._loose_names()}
        packed = {name: commit for commit, name in _PACKED.findall(_read(self._packed))}
        return packed | {name: text[:40] for name, text in loose.items() if _LOOSE.fullmatch(text)}

    def _loose_names(self) -> list[str]:
        with contextlib.suppress(FileNotFoundError):
            return [name for name in os.listdir(self._folder) if name.isascii() and name.isalnum()]
        return []


def _read(path: str) -> str:
    try:
        with open(path, encoding="ascii", errors="replace") as file:
            return file.read()
    except FileNotFoundError:
        return ""
