"""The call and the prompt behind each line of a file."""

import json

from agent_time_machine.resources.escaping import path_text
from agent_time_machine.resources.finding_models import BlameResult, LineResult, OriginResult
from agent_time_machine.resources.origins import damage_warnings, origin_result
from agent_time_machine.resources.results import WHY_PRIVATE, gap_detail
from agent_time_machine.server.actions.context import Context
from agent_time_machine.store.history.edits import is_ordinary, text_lines
from agent_time_machine.store.history.patches import is_opaque
from agent_time_machine.store.model.entries import Entry, Kind, is_chunked
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.objects.chunks import LARGEST_WHOLE
from agent_time_machine.store.privacy.rule import Privacy, Private
from agent_time_machine.store.search import blaming
from agent_time_machine.store.search.index import Index
from agent_time_machine.store.search.searching import excerpt
from agent_time_machine.store.text.lines import is_binary


def blame(
    ctx: Context,
    path: str,
    start: int | None = None,
    end: int | None = None,
    *,
    max_chars: int | None = None,
) -> BlameResult:
    located = ctx.path(path)
    warnings = ctx.catch_up([located] if located else [])
    workspace, name = ctx.workspace, path_text(located)
    privacy = Privacy(workspace)
    with Index(workspace) as index:
        oid, texts = _text_of(privacy, located, path)
        wanted = _range(name, len(texts), start, end)
        owners = blaming.blame(workspace, index, located, oid, wanted)

    lines: list[LineResult] = []
    origins: dict[str, tuple[int, OriginResult]] = {}
    room = float("inf") if max_chars is None else max_chars
    for number, owner in zip(wanted, owners, strict=True):
        if room < 0:
            warnings.append(f"The reply is full. For more, repeat with start_line={number + 1}.")
            break
        if owner and owner not in origins and (snapshot := workspace.snapshots.get(owner)):
            origins[owner] = snapshot.seq, origin_result(privacy, snapshot)
            room -= len(json.dumps(origins[owner]))
        known = owner if owner in origins else None
        lines.append({"line": number + 1, "id": known, "text": excerpt(texts[number].decode())})
        if max_chars is not None:
            room -= len(json.dumps(lines[-1]))
    return {
        "workspace": ctx.root_text,
        "path": name,
        "lines": lines,
        "line_count": len(texts),
        "snapshots": [origin for _, origin in sorted(origins.values(), reverse=True)],
        "warnings": warnings + damage_warnings(index.damaged, ctx.reader),
    }


def _text_of(privacy: Privacy, path: bytes, typed: str) -> tuple[bytes, list[bytes]]:
    workspace = privacy.workspace
    latest = workspace.snapshots.latest()
    entry = latest and workspace.trees.at(latest.after, path)
    private = privacy.of_entry(path, entry)
    problem = _why_not(privacy, path, entry, private)
    if entry and is_ordinary(entry) and not private:
        data = workspace.objects.read(entry.oid)
        lines = text_lines(data)
        if lines or not is_binary(data):
            return entry.oid, lines
    raise BadInput(
        f"{path_text(path)} {problem}.",
        hint=Hint.NAME_A_TEXT_FILE(typed),
    )


def _why_not(privacy: Privacy, path: bytes, entry: Entry | None, private: Private | None) -> str:
    if entry is None:
        return "does not exist"
    if is_opaque(entry):
        return f"cannot be shown: {gap_detail(entry, privacy.workspace, path)}"
    if entry.kind is not Kind.FILE:
        return f"is a {entry.kind}"
    if is_chunked(entry.oid):
        return f"is over {LARGEST_WHOLE >> 20} MB, so its lines are not followed"
    return f"is {WHY_PRIVATE[private]}, so its lines are not shown" if private else "is binary"


def _range(name: str, length: int, start: int | None, end: int | None) -> range:
    first = 1 if start is None else start
    if first < 1 or first > max(length, 1) or (end is not None and end < first):
        raise BadInput(
            f"{name} has no lines {first} to {'the end' if end is None else end}.",
            hint=f"Give a first and a last line from 1 to {length:,}.",
        )
    return range(first - 1, length if end is None else min(end, length))
