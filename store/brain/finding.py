"""Finding a backup on a remote, and opening what it holds. Nothing there is trusted."""

from __future__ import annotations

from collections.abc import Mapping
from typing import IO, NamedTuple

from agent_time_machine.store.brain import archives, layout
from agent_time_machine.store.home.profiles import Profile
from agent_time_machine.store.home.sealing import Key
from agent_time_machine.store.model.errors import BadInput, Damaged
from agent_time_machine.store.model.file_names import is_credential
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.model.paths import path_text
from agent_time_machine.store.remote import commits
from agent_time_machine.store.remote.commits import PLAIN, Files
from agent_time_machine.store.remote.packs import FetchedObjects
from agent_time_machine.store.remote.remotes import Remote


class Archive(NamedTuple):
    branch: str
    objects: FetchedObjects
    manifest: dict[str, str]
    # By their paths in the agent's home.
    files: Files

    @classmethod
    def read(cls, profile: Profile, branch: str, objects: FetchedObjects, commit: bytes) -> Archive:
        found = commits.files_in(objects, commit)
        files = {}
        for name, file in found.items():
            path = name.removeprefix(layout.SESSIONS).removesuffix(layout.ARCHIVED)
            transcript = profile.is_transcript(path) and not is_credential(path)
            spelt = name == layout.SESSIONS + path + layout.ARCHIVED and file.mode == PLAIN
            if spelt and path and (transcript or path == profile.database.encode()):
                files[path] = file
        manifest = layout.manifest_of(objects, found)
        if not files or not manifest:
            raise Damaged(
                f"The branch {branch} is not an archive of {profile.agent}'s sessions.",
                hint=Hint.CHOOSE_ARCHIVE(),
            )
        return cls(branch, objects, manifest, files)

    def open(self, path: bytes, key: Key | None, out: IO[bytes] | None = None) -> None:
        """Raises unless the file is whole. With no key, only its ciphertext is checked."""
        what = f"{path_text(path)} in the archive {self.branch}"
        sums = archives.unpack(self.objects.stream(self.files[path].oid), key, what, out)
        found = {"encrypted_sha256": sums.encrypted_sha256}
        found |= {"sqlite_sha256": sums.sha256} if key else {}
        if any(self.manifest.get(name, value) != value for name, value in found.items()):
            raise Damaged(
                f"{what} is damaged: it is not what its MANIFEST describes.",
                hint="Use another copy of it.",
            )


def agent_on(remote: Remote) -> str:
    if (commit := remote.branches().get(layout.MAIN)) is None:
        return ""
    with remote.fetch(commit, large=False) as objects:
        return layout.agent_of(objects, commits.files_in(objects, commit))


def choose_archive(
    remote: Remote, branches: Mapping[str, bytes], profile: Profile, named: str | None
) -> tuple[str, list[str]]:
    """The one that is named or else this agent's newest, and the others that it could be."""
    found = sorted(filter(layout.is_archive, branches))
    if named is None and len(found) > 1:
        dated = []
        for branch in found:
            with remote.fetch(branches[branch], large=False) as objects:
                manifest = layout.manifest_of(objects, commits.files_in(objects, branches[branch]))
            if manifest and manifest.get("agent", profile.agent) == profile.agent:
                dated.append((manifest.get("snapshot_utc", ""), "-before-" not in branch, branch))
        found = [branch for *_, branch in sorted(dated, reverse=True)]
    if not found or (named is not None and named not in found):
        raise BadInput(
            f"{remote.address} has no archive {named or f'of {profile.agent}'}.",
            hint=f"It has {', '.join(found)}." if found else Hint.WITHOUT_SESSIONS(),
        )
    return named or found[0], [] if named else found[1:]
