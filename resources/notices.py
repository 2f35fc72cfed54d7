"""How a notice reads, both when a hook tells it and in the status."""

from __future__ import annotations

from agent_time_machine.resources.escaping import path_text
from agent_time_machine.resources.messages import worded
from agent_time_machine.resources.results import iso
from agent_time_machine.resources.wording import ago
from agent_time_machine.store.home.notices import Notice, Topic
from agent_time_machine.store.model.paths import encode_path

_MAKE_ROOM = "Raise `quota_mb` in config.toml, or leave bulky files out with `tm exclude`."


def notice_text(notice: Notice) -> str:
    details, when = notice.details, ago(iso(notice.latest))
    if notice.topic is Topic.FAILURE:
        hint = worded(details["hint"])
        return f"Recording failed {when}: {details['message']} {hint}".rstrip()
    if notice.topic is Topic.NO_ROOM:
        return no_room_text(path_text(encode_path(details["path"])))
    lost = []
    if details["path"]:
        lost.append(
            f"old versions of bulky files, such as {path_text(encode_path(details['path']))}"
        )
    if details["snapshots"]:
        lost.append("its oldest snapshots")
    return (
        f"This workspace was over its share of the quota {when}, and lost history that "
        f"`retention_days` would have kept: {', and '.join(lost)}. {_MAKE_ROOM}"
    )


def no_room_text(example: str) -> str:
    return (
        "This workspace has filled its share of the quota, so some new content is not being saved "
        f"and cannot be brought back, such as {example}. {_MAKE_ROOM}"
    )
