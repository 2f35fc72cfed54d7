"""Model values as JSON. Commits and the ledger share this spelling, and it is the format.

Text is redacted as it is read, so that what was stored under weaker rules is covered by today's.
"""

from typing import Any

from agent_time_machine.store.model.codec import decode, encode
from agent_time_machine.store.model.entries import Area, Entry, Kind, Reason
from agent_time_machine.store.model.former import Link
from agent_time_machine.store.model.git_changes import GitAction, GitChange, GitPart, GitStep
from agent_time_machine.store.model.kinds import Conflict
from agent_time_machine.store.model.messages import Message, Text
from agent_time_machine.store.model.paths import decode_path, encode_path
from agent_time_machine.store.model.plans import (
    Clash,
    Excerpt,
    Plan,
    PlannedHunk,
    Step,
    StepNote,
    TakenBack,
)
from agent_time_machine.store.model.replays import Replay, ReplayedCall
from agent_time_machine.store.model.timeline import (
    Call,
    Cause,
    Effect,
    Label,
    Marker,
    Position,
    Shell,
    Snapshot,
    Subagent,
    Verdict,
)
from agent_time_machine.store.redaction.redacting import redact

Record = dict[str, Any]
# The fields whose stored names differ from the model's.
_STORED_NAMES = {"ignored_only": "churn", "git_move": "divider"}
_FIELD_NAMES = {stored: field for field, stored in _STORED_NAMES.items()}
# A record's "note" is either this or a marker.
_REDO = "redo"
_GIT_STATES = frozenset({"git_before", "git_after"})
_NOTES = {note.value: note for note in StepNote}
_MARKERS = {marker.value: marker for marker in Marker}


def call_record(call: Call) -> Record:
    record = _set_fields(call)
    record["cwd"], record["named"] = decode_path(call.cwd), [*map(decode_path, call.named)]
    if call.subagent:
        record["subagent"] = call.subagent._asdict()
    return record


def call_from(record: Record) -> Call:
    fields = _known_fields(Call, record)
    fields["effect"] = Effect(record["effect"])
    fields["cwd"] = encode_path(record["cwd"])
    fields["named"] = tuple(map(encode_path, record["named"]))
    if "verdict" in record:
        fields["verdict"] = Verdict(record["verdict"])
    if "shell" in record:
        fields["shell"] = Shell(record["shell"])
    if "subagent" in record:
        who = record["subagent"]
        fields["subagent"] = Subagent(_text(who["id"]), redact(_text(who["name"])))
    command = _text(record.get("command", ""))
    fields["prompt"], fields["command"] = redact(_text(record["prompt"])), redact(command)
    fields["not_covered"] = tuple(
        redact(_text(one), command) for one in fields.get("not_covered", ())
    )
    return Call(**fields)


def snapshot_record(snapshot: Snapshot) -> Record:
    record = _set_fields(snapshot)
    record["before"], record["after"] = snapshot.before.hex(), snapshot.after.hex()
    if snapshot.call:
        record["call"] = call_record(snapshot.call)
    if snapshot.labels:
        record["labels"] = [label._asdict() for label in snapshot.labels]
    if "position" in record:
        record["position"] = snapshot.position._asdict()
    for name in record.keys() & _GIT_STATES:
        record[name] = record[name].hex()
    if snapshot.git_changes:
        record["git_changes"] = [*map(_git_change_record, snapshot.git_changes)]
    if note := _REDO if record.pop("is_redo", False) else record.pop("marker", None):
        record["note"] = note
    return record


def snapshot_from(record: Record) -> Snapshot:
    fields = _known_fields(Snapshot, record)
    fields["cause"] = Cause(record["cause"])
    fields["before"] = bytes.fromhex(record["before"])
    fields["after"] = bytes.fromhex(record["after"])
    if "call" in record:
        fields["call"] = call_from(record["call"])
    if "title" in record:
        fields["title"] = redact(_text(record["title"]))
    if "labels" in record:
        fields["labels"] = tuple(Label(**label) for label in record["labels"])
    if "position" in record:
        fields["position"] = Position(**record["position"])
    for name in record.keys() & _GIT_STATES:
        fields[name] = bytes.fromhex(record[name])
    if "git_changes" in record:
        fields["git_changes"] = tuple(map(_git_change_from, record["git_changes"]))
    note = _text(record.get("note", ""))
    fields["is_redo"], fields["marker"] = note == _REDO, _MARKERS.get(note)
    return Snapshot(**fields)


def entry_record(entry: Entry | None) -> list[Any] | None:
    if entry is None:
        return None
    return [entry.kind, entry.mode, entry.oid.hex(), entry.area, entry.reason, entry.mark]


def entry_from(record: list[Any] | None) -> Entry | None:
    if record is None:
        return None
    kind, mode, oid, area, reason, mark = record
    return Entry(Kind(kind), mode, bytes.fromhex(oid), Area(area), reason and Reason(reason), mark)


def plan_record(plan: Plan) -> Record:
    return {
        "title": plan.title,
        "steps": [
            [decode_path(path), entry_record(expected), entry_record(wanted), note or "", merged]
            + ([decode_path(source)] if source else [])
            for path, expected, wanted, note, merged, source in plan.steps
        ],
        "conflicts": [[decode_path(path), encode(reason)] for path, reason in plan.conflicts],
        "gaps": [[decode_path(path), entry_record(entry)] for path, entry in plan.gaps],
        "warnings": encode(plan.warnings),
        "undoes": plan.undoes,
        "destination": decode_path(plan.destination),
        "note": _REDO if plan.is_redo else "",
        "hunks": [*map(_hunk_record, plan.hunks)],
        "clashes": [*map(_clash_record, plan.clashes)],
        "taken_back": [[id, mark, decode_path(path)] for id, mark, path in plan.taken_back],
        "moves": encode(plan.moves),
        "elsewhere": [[root, plan_record(part)] for root, part in plan.elsewhere],
        "links": encode(plan.links),
        "part_of": plan.part_of,
        "ties": encode(plan.ties),
        "git": plan.git and _git_step_record(plan.git),
        "replay": plan.replay and _replay_record(plan.replay),
    }


def plan_from(record: Record) -> Plan:
    return Plan(
        redact(record["title"]),
        tuple(
            Step(
                encode_path(path),
                entry_from(expected),
                entry_from(wanted),
                _NOTES.get(note),
                merged,
                *map(encode_path, source),
            )
            for path, expected, wanted, note, merged, *source in record["steps"]
        ),
        tuple((encode_path(path), _conflict(decode(why))) for path, why in record["conflicts"]),
        tuple((encode_path(path), gap) for path, row in record["gaps"] if (gap := entry_from(row))),
        tuple(map(_redacted, decode(record["warnings"]))),
        tuple(record["undoes"]),
        encode_path(record["destination"]),
        record["note"] == _REDO,
        tuple(map(_hunk_from, record.get("hunks", ()))),
        tuple(map(_clash_from, record.get("clashes", ()))),
        tuple(
            TakenBack(id, mark, encode_path(path))
            for id, mark, path in record.get("taken_back", ())
        ),
        decode(record.get("moves", [])),
        _git_step_from(record.get("git")),
        elsewhere=tuple((root, plan_from(part)) for root, part in record.get("elsewhere", ())),
        links=tuple(map(Link._make, decode(record.get("links", [])))),
        part_of=record.get("part_of", ""),
        ties=decode(record.get("ties", [])),
        replay=_replay_from(record.get("replay")),
    )


def _replay_record(replay: Replay) -> list[Any]:
    calls = [
        [
            id,
            call and call_record(call),
            uncertain,
            [(decode_path(p), entry_record(e)) for p, e in at],
        ]
        for id, call, uncertain, at in replay.calls
    ]
    return [calls, replay.is_whole]


def _replay_from(record: list[Any] | None) -> Replay | None:
    if record is None:
        return None
    calls = (
        ReplayedCall(
            id,
            call and call_from(call),
            uncertain,
            tuple((encode_path(path), entry_from(entry)) for path, entry in entries),
        )
        for id, call, uncertain, entries in record[0]
    )
    return Replay(tuple(calls), record[1])


def _git_change_record(change: GitChange) -> list[Any]:
    return [change.part, change.action, *map(decode_path, change[2:6]), change.number]


def _git_change_from(record: list[Any]) -> GitChange:
    part, action, git_dir, name, old, new, number = record
    texts = encode_path(git_dir), encode_path(name), encode_path(old), encode_path(new)
    return GitChange(GitPart(part), GitAction(action), *texts, int(number))


def _git_step_record(step: GitStep) -> list[Any]:
    return [step.expected.hex(), step.wanted.hex(), [*map(_git_change_record, step.changes)]]


def _git_step_from(record: list[Any] | None) -> GitStep | None:
    if record is None:
        return None
    expected, wanted, changes = record
    states = bytes.fromhex(expected), bytes.fromhex(wanted)
    return GitStep(*states, tuple(map(_git_change_from, changes)))


def _hunk_record(hunk: PlannedHunk) -> list[Any]:
    id, path, line, added, removed, action, *excerpts = hunk
    return [id, decode_path(path), line, added, removed, action, *map(_excerpt_record, excerpts)]


def _hunk_from(record: list[Any]) -> PlannedHunk:
    id, path, line, added, removed, action, coming, going = record
    excerpts = _excerpt_from(coming), _excerpt_from(going)
    return PlannedHunk(id, encode_path(path), line, added, removed, action, *excerpts)


def _clash_record(clash: Clash) -> list[Any]:
    path, line, caused_by, hunks, *excerpts = clash
    return [decode_path(path), line, caused_by, hunks, *map(_excerpt_record, excerpts)]


def _clash_from(record: list[Any]) -> Clash:
    path, line, caused_by, hunks, *excerpts = record
    return Clash(encode_path(path), line, caused_by, tuple(hunks), *map(_excerpt_from, excerpts))


def _excerpt_record(excerpt: Excerpt | None) -> list[Any] | None:
    if excerpt is None:
        return None
    return [decode_path(excerpt.path), excerpt.oid.hex(), excerpt.start, excerpt.end]


def _excerpt_from(record: list[Any] | None) -> Excerpt | None:
    if record is None:
        return None
    path, oid, start, end = record
    return Excerpt(encode_path(path), bytes.fromhex(oid), start, end)


def _conflict(reason: Text) -> Message:
    return Conflict.OTHER(reason) if isinstance(reason, str) else reason


def _redacted(text: Text) -> Text:
    if isinstance(text, str):
        return redact(text)
    fields = ((name, redact(one) if isinstance(one, str) else one) for name, one in text.fields)
    return Message(text.kind, tuple(fields))


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"Expected text, and found {type(value).__name__}.")
    return value


def _set_fields(value: Call | Snapshot) -> Record:
    defaults = value._field_defaults
    return {
        _STORED_NAMES.get(name, name): field
        for name, field in value._asdict().items()
        if name not in defaults or field != defaults[name]
    }


def _known_fields(kind: type[Call | Snapshot], record: Record) -> Record:
    """Fields that a later release added are passed over, so that it need not raise the format."""
    return {
        name: tuple(value) if isinstance(value, list) else value
        for key, value in record.items()
        if (name := _FIELD_NAMES.get(key, key)) in kind._fields
    }
