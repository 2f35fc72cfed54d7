"""Downloading a backup whole, to see that it could be restored."""

from collections.abc import Iterator, Mapping

from agent_time_machine.store.brain import backup, layout
from agent_time_machine.store.brain.brain import Brain
from agent_time_machine.store.brain.finding import Archive
from agent_time_machine.store.home.sealing import Key
from agent_time_machine.store.model.errors import Damaged, WrongKey
from agent_time_machine.store.model.kinds import Warn
from agent_time_machine.store.model.messages import Text
from agent_time_machine.store.model.paths import path_text, some_names
from agent_time_machine.store.remote import commits
from agent_time_machine.store.remote.remotes import Remote


def problems(brain: Brain, key: Key | None) -> list[Text]:
    remote = brain.remote()
    branches = remote.branches()
    found: list[Text] = []
    for check in (_files, _sessions):
        try:
            found.extend(check(brain, remote, branches, key))
        except (Damaged, WrongKey) as error:
            found.append(error.message)
    return found


def _files(
    brain: Brain, remote: Remote, branches: Mapping[str, bytes], key: Key | None
) -> Iterator[Text]:
    branch, files = backup.find_main(remote, branches, brain.profile)
    if files is None or not layout.brain_part(files):
        yield Warn.BACKUP_NEEDED(*brain.address, "backup", f"The remote has no backup on {branch}.")
        return
    if forbidden := layout.forbidden(brain.profile, files):
        yield f"{branch} tracks what a backup must not: {some_names(forbidden)}."
    with remote.fetch(branches[branch]) as objects:
        for name, file in commits.files_in(objects, branches[branch]).items():
            if name not in forbidden:
                data = objects.read(file.oid)
                if key is not None and layout.source_of(brain.profile, name) not in (name, None):
                    key.unseal(data, path_text(name))


def _sessions(
    brain: Brain, remote: Remote, branches: Mapping[str, bytes], key: Key | None
) -> Iterator[Text]:
    sent = brain.sessions.find_on_remote(branches) or brain.sessions.last
    if sent is None:
        return
    if (commit := branches.get(sent.branch)) != sent.commit:
        problem = f"{sent.branch} is no longer the archive that was sent from here."
        yield Warn.BACKUP_NEEDED(*brain.address, "sessions", problem)
    if commit is not None:
        try:
            with remote.fetch(commit) as objects:
                archive = Archive.read(brain.profile, sent.branch, objects, commit)
                for path in archive.files:
                    archive.open(path, key)
        except Damaged as error:
            # The next run must send it all again, though nothing has changed here.
            with brain.lock(brain.sessions):
                if (last := brain.sessions.last) and last.commit == commit:
                    brain.sessions.keep(last._replace(notes=last.notes | {"stamps": {}}))
            yield Warn.BACKUP_NEEDED(*brain.address, "sessions", error.message)
