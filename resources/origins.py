"""Who made a snapshot and why, briefly enough to stand beside every line."""

from collections.abc import Sequence

from agent_time_machine.resources.finding_models import OriginResult
from agent_time_machine.resources.messages import worded
from agent_time_machine.resources.readers import Reader
from agent_time_machine.resources.results import snapshot_result
from agent_time_machine.resources.wording import first_line
from agent_time_machine.store.model.kinds import Warn
from agent_time_machine.store.model.paths import some_names
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.search.searching import excerpt


def origin_result(privacy: Privacy, snapshot: Snapshot) -> OriginResult:
    whole = snapshot_result(privacy, snapshot, 0)
    return {
        "id": whole["id"],
        "time": whole["time"],
        "cause": whole["cause"],
        "agent": whole["agent"],
        "session": whole["session"],
        "tool": whole["tool"],
        "command": whole["command"] and excerpt(whole["command"]),
        "prompt": whole["prompt"] and excerpt(whole["prompt"]),
        "title": whole["title"] or next(iter(whole["labels"]), None),
    }


def who(origin: OriginResult) -> str:
    return origin["agent"] or origin["cause"]


def what(origin: OriginResult) -> str:
    return first_line(origin["command"] or "") or origin["tool"] or origin["title"] or ""


def damage_warnings(ids: Sequence[str], reader: Reader) -> list[str]:
    return [worded(Warn.SNAPSHOTS_DAMAGED(some_names(ids, 3)), reader)] if ids else []
