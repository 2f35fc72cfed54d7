"""How a notice reads, both when a hook tells it and in the status."""

from agent_time_machine.resources.escaping import path_text
from agent_time_machine.resources.messages import worded
from agent_time_machine.resources.readers import Reader
from agent_time_machine.resources.wording import ago, iso
from agent_time_machine.store.home.notices import BACKUP_LOSSES, Notice, Topic
from agent_time_machine.store.model.kinds import Warn
from agent_time_machine.store.model.paths import encode_path


def notice_text(notice: Notice, reader: Reader = Reader.TERMINAL) -> str:
    details, when = notice.details, ago(iso(notice.latest))
    if notice.topic is Topic.FAILURE:
        hint = worded(details["hint"], reader)
        return f"Recording failed {when}: {details['message']} {hint}".rstrip()
    if notice.topic is Topic.NO_ROOM:
        return worded(Warn.NO_ROOM(path_text(encode_path(details["path"]))), reader)
    if notice.topic is Topic.GIT_NOT_KEPT:
        return worded(Warn.GIT_NOT_KEPT(path_text(encode_path(details["path"]))), reader)
    if notice.topic is Topic.NO_KEY:
        return worded(Warn.NO_VAULT_KEY(details["problem"]), reader)
    if notice.topic is Topic.NEW_KEY:
        return worded(Warn.NEW_VAULT_KEY(details["path"]), reader)
    if notice.topic in BACKUP_LOSSES:
        return f"A backup found a loss {when}. {worded(details['warning'], reader)}"
    lost = []
    if details["path"]:
        lost.append(
            f"old versions of bulky files, such as {path_text(encode_path(details['path']))}"
        )
    if details["snapshots"]:
        lost.append("its oldest snapshots")
    return worded(Warn.EVICTED(when, ", and ".join(lost)), reader)
