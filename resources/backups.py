"""The results of backing up an agent's brain, and how they read."""

from collections.abc import Iterator
from typing import Literal

from typing_extensions import TypedDict

from agent_time_machine.resources.wording import ago, count, listed, size

_SHOWN, _NAMED = 20, 50


class FileChange(TypedDict):
    path: str
    change: Literal["added", "modified", "deleted"]


class LeftOut(TypedDict):
    path: str
    reason: str


class Pushed(TypedDict):
    agent: str
    dir: str
    remote: str
    branch: str
    commit: str
    # False if the remote already had all of it.
    pushed: bool
    left_out: list[LeftOut]
    left_out_count: int
    warnings: list[str]


class BackupResult(Pushed):
    file_count: int
    changes: list[FileChange]
    change_count: int


class BackupsResult(TypedDict):
    backups: list[BackupResult]


class SessionsResult(Pushed):
    manifest: dict[str, str | int]


class Saved(TypedDict):
    branch: str
    commit: str
    # When it was sent, and when a run last found that nothing more was needed.
    time: str
    checked: str
    file_count: int


class BrainStatus(TypedDict):
    agent: str
    dir: str
    remote: str
    recipients: list[str]
    backup: Saved | None
    sessions: Saved | None
    manifest: dict[str, str | int]
    # What the next backup would hold, and how that differs from the last.
    files: list[str]
    changes: list[FileChange]
    left_out: list[LeftOut]
    stock_skill_count: int
    stale: bool
    warnings: list[str]


class VerifyResult(BrainStatus):
    ok: bool
    # False if there was no private key, so that only the ciphertext was checked.
    decrypted: bool
    problems: list[str]


def backup_lines(result: BackupResult) -> Iterator[str]:
    held = f"{count(result['file_count'], 'file')} of {result['agent']}"
    place = f"{result['remote']} ({result['branch']} at {result['commit'][:10]})"
    if result["pushed"]:
        yield f"Backed up {held} to {place}."
        yield from _changes(result["changes"], result["change_count"])
    else:
        yield f"Nothing has changed: {held} on {place}."
    yield from _left_out(result["left_out"], result["left_out_count"])


def sessions_lines(result: SessionsResult) -> Iterator[str]:
    place = f"{result['remote']} ({result['branch']} at {result['commit'][:10]})"
    if result["pushed"]:
        yield f"Archived {_archived(result['manifest'])} to {place}, encrypted and checked."
    else:
        yield f"Nothing has changed: {_archived(result['manifest'])} on {place}."
    yield from _left_out(result["left_out"], result["left_out_count"])


def status_lines(result: BrainStatus) -> Iterator[str]:
    yield f"{result['agent']} in {result['dir']}, backed up to {result['remote']}"
    backup, sessions = result["backup"], result["sessions"]
    yield f"  files     {_saved(backup, count(backup['file_count'] if backup else 0, 'file'))}"
    yield f"  sessions  {_saved(sessions, _archived(result['manifest']))}"
    yield f"  keys      {', '.join(result['recipients'])}"
    if result["stock_skill_count"]:
        yield f"Not its own, so left out: {count(result['stock_skill_count'], 'skill')}."
    if result["changes"]:
        yield "Not backed up yet:"
        yield from _changes(result["changes"], len(result["changes"]))
    yield from _left_out(result["left_out"], len(result["left_out"]))


def _saved(saved: Saved | None, what: str) -> str:
    if saved is None:
        return "never saved"
    return f"{what} on {saved['branch']}, up to date {ago(saved['checked'])}"


def _archived(manifest: dict[str, str | int]) -> str:
    nouns = ("session", "message", "transcript")
    parts = [count(int(manifest[f"{n}s"]), n) for n in nouns if f"{n}s" in manifest]
    if "encrypted_bytes" in manifest:
        parts.append(size(int(manifest["encrypted_bytes"])))
    return ", ".join(parts)


def _changes(changes: list[FileChange], total: int) -> list[str]:
    return listed([f"{one['change']:<9} {one['path']}" for one in changes[:_SHOWN]], total)


def _left_out(left_out: list[LeftOut], total: int) -> list[str]:
    """One line for each reason."""
    by_reason: dict[str, list[str]] = {}
    for one in left_out:
        by_reason.setdefault(one["reason"], []).append(one["path"])
    lines = []
    for reason, paths in sorted(by_reason.items(), key=lambda group: len(group[1])):
        more = f" and {len(paths) - _NAMED:,} more, which --json lists" * (len(paths) > _NAMED)
        lines.append(f"{', '.join(paths[:_NAMED])}{more}: {reason}")
    return ["Left out:", *listed(lines, len(lines) + total - len(left_out))] if total else []
