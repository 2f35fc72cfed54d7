"""Between the paths in a backup and those on this machine.

The remote keeps the spelling of whichever machine sent a thing first. Ann's settings name
`/home/ann`, and her project's memory is in `projects/-home-ann-shop`. On her Mac those become
`/Users/ann` and `projects/-Users-ann-shop`, and a backup from there turns them back. So both
machines work on the same files of the remote.
"""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from agent_time_machine.store.brain import layout, projects
from agent_time_machine.store.brain.brain import Brain
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.paths import encode_path
from agent_time_machine.store.remote.push_journal import BranchState

# In a journal's notes, beside the files' marks: the branch's `ABOUT`, and the projects' folders
# that have another name here. They are lost together with the bases, which rest on them.
ABOUT_NOTE, _MOVES_NOTE = "/about", "/moves"
HOME = "home"

# What differs between machines, each under a name that all of them use: `HOME` and others.
Places = Mapping[str, str]


class Whereabouts(NamedTuple):
    """What a restore knows of where projects are on this machine."""

    # By its old path or its folder's name, as the person said.
    given: Mapping[str, Path]
    checkouts: Collection[Path]


class Translation:
    def __init__(self, brain: Brain, places: Places, tip: BranchState | None) -> None:
        self._brain, self._profile, self._ours = brain, brain.profile, places
        notes = tip.notes if tip else {}
        about = notes.get(ABOUT_NOTE, {})
        self._theirs = _texts(about.get("places"))
        known = about.get("projects")
        self._projects = {k: _texts(v) for k, v in known.items()} if type(known) is dict else {}
        # From a project's folder on the remote to its folder here.
        self.moves: dict[str, str] = dict(notes.get(_MOVES_NOTE, {}))
        # What `follow` has found: where each project is now, and those that it could not place.
        self.followed: dict[str, str] = {}
        self.lost: list[str] = []
        self.doubled: list[str] = []
        # From a folder that the agent has named as it liked, to the name that `moves` has for it.
        self._marked = projects.marked(self._profile, brain.root)

    def path_of(self, name: bytes) -> bytes | None:
        """The path in the agent's home for one on the remote. None if no backup may hold it."""
        path = layout.source_of(self._profile, name)
        return path and self.moved(path)

    def moved(self, path: bytes) -> bytes:
        on_disk = {name: folder for folder, name in self._marked.items()}
        return self._renamed(self._renamed(path, self.moves), on_disk)

    def name_of(self, path: bytes) -> bytes | None:
        """None in the folder that a project had before it moved, whose name is the new one's."""
        back = {here: there for there, here in self.moves.items()}
        path = self._renamed(path, self._marked)
        if self.project_of(path) in self.moves.keys() - back.keys():
            return None
        return self._renamed(path, back) + layout.SEALED * self._profile.is_encrypted(path)

    def inward(self, path: bytes, data: bytes) -> bytes:
        return self._respelt(path, data, self._theirs, self._ours)

    def outward(self, path: bytes, data: bytes) -> bytes:
        return self._respelt(path, data, self._ours, self._theirs)

    def project_of(self, path: bytes) -> str:
        return projects.folder_of(self._profile, path)

    def follow(
        self, names: Iterable[bytes], based: Iterable[bytes], where: Whereabouts | None
    ) -> None:
        """Find the projects of these files on this machine. `based` were here before.

        Only a restore, which gives `where`, moves one of those, or one that is not here yet.
        """
        folders = {*map(self.project_of, names)} - {""}
        settled = {*map(self.project_of, based), *self.moves}
        given = self._given(folders, where.given) if where else {}
        for folder in sorted(
            folders if where else folders - settled, key=lambda f: (f not in given, f)
        ):
            now = self.moves.get(folder, folder)
            if folder not in given and folder in settled and projects.find(self._profile, now):
                continue
            found = given.get(folder) or self._located(folder, where.checkouts if where else ())
            if found is not None:
                new = projects.folder_name(self._profile, found)
            else:
                self.lost.append(folder)
                new = self._in_our_home(folder) if where and folder not in settled else now
            if new != now and new in {self.moves.get(one, one) for one in folders}:
                self.doubled += [folder] * bool(found)
            elif new != now:
                self.moves[folder] = new
                self.moves = {there: here for there, here in self.moves.items() if there != here}
                self.followed[folder] = str(found or "")

    def missing_markers(self, names: Iterable[bytes]) -> dict[bytes, Path]:
        """The files by which the agent would find the folders of these, and the path in each."""
        profile, markers = self._profile, {}
        for folder in {*map(self.project_of, names)} - {""} if profile.project_marker else ():
            name = self.moves.get(folder, folder)
            path = projects.find(profile, name) or self._path_in_our_home(folder)
            is_new = name not in self._marked.values()
            if is_new and path and projects.folder_name(profile, path) == name:
                markers[f"{profile.projects}/{name}/{profile.project_marker}".encode()] = path
        return markers

    def shown(self, folder: str) -> str:
        """The project's path on the machine that sent it, if that is known."""
        return self._projects.get(folder, {}).get("path", folder)

    def notes(self) -> dict[str, Any]:
        return {_MOVES_NOTE: self.moves}

    def about(self, names: Collection[bytes]) -> dict[str, Any]:
        """For a branch with these files."""
        known: dict[str, dict[str, str]] = {}
        for folder in sorted({*map(self.project_of, names)} - {""}):
            fields = dict(self._projects.get(folder, {}))
            if path := projects.find(self._profile, self.moves.get(folder, folder)):
                home = self._brain.home
                if "path" not in fields and folder not in self.moves:
                    fields |= {"path": str(path), HOME: str(home.user_home)}
                fields |= {"origin": found} if (found := projects.origin_of(home, path)) else {}
            known |= {folder: fields} if fields else {}
        more = {"places": self._theirs or dict(self._ours), "projects": known}
        return layout.about(self._profile, names) | {k: v for k, v in more.items() if v}

    def _given(self, folders: set[str], given: Mapping[str, Path]) -> dict[str, Path]:
        found = {}
        for old, new in given.items():
            name = projects.folder_name(self._profile, Path(old))
            fitting = [one for one in folders if name in (one, self.moves.get(one))]
            if not fitting:
                known = ", ".join(map(self.shown, sorted(folders)))
                raise BadInput(
                    f"The backup has no project {old}; nothing was written.",
                    hint=f"It has {known}." if known else "It has none, so name no project.",
                )
            found[fitting[0]] = new
        return found

    def _located(self, folder: str, checkouts: Collection[Path]) -> Path | None:
        """The old path counts last if it is in another home, which may be another user's."""
        return (
            projects.find(self._profile, self._in_our_home(folder))
            or self._with_same_origin(folder, checkouts)
            or projects.find(self._profile, folder)
        )

    def _with_same_origin(self, folder: str, checkouts: Collection[Path]) -> Path | None:
        if not (origin := self._projects.get(folder, {}).get("origin")):
            return None
        own = (self._brain.root / self._profile.projects).glob("*")
        names = (self._marked.get(one.name, one.name) for one in own)
        used = filter(None, (projects.find(self._profile, name) for name in names))
        home = self._brain.home
        same = [one for one in {*checkouts, *used} if projects.origin_of(home, one) == origin]
        return same[0] if len(same) == 1 else None

    def _in_our_home(self, folder: str) -> str:
        """The folder that it has if the project lies at the same place in this user's home."""
        profile, ours, theirs = self._profile, self._brain.home.user_home, self._their_home(folder)
        if path := self._path_in_our_home(folder):
            return projects.folder_name(profile, path) if path.is_relative_to(ours) else folder
        start = f"{projects.dashed(profile, theirs)}(?=-|$)" if theirs else projects.USUAL_HOME
        found = re.match(start, folder)
        return projects.dashed(profile, ours) + folder[found.end() :] if found else folder

    def _path_in_our_home(self, folder: str) -> Path | None:
        """That place, or the old path if it lay in no home. None if the backup does not say."""
        old, theirs = self._projects.get(folder, {}).get("path"), self._their_home(folder)
        if not (old and theirs):
            return None
        below = old.removeprefix(theirs)
        if below == old or below[:1] not in "/\\":
            return Path(old)
        return self._brain.home.user_home.joinpath(*re.split(r"[/\\]", below))

    def _their_home(self, folder: str) -> str | None:
        return self._projects.get(folder, {}).get(HOME) or self._theirs.get(HOME)

    def _renamed(self, path: bytes, folders: Mapping[str, str]) -> bytes:
        return projects.renamed(self._profile, path, folders)

    def _respelt(self, path: bytes, data: bytes, old: Places, new: Places) -> bytes:
        """The longest place wins, so that a folder in the home can have moved out of it."""
        if not self._profile.is_setting(path) or all(old[k] == new.get(k) for k in old):
            return data
        pairs = {}
        for was, now in ((old[key], new[key]) for key in old if key in new):
            pairs[encode_path(was)] = encode_path(now)
            if path.endswith((b".json", b".jsonc", b".toml", b".js")):  # Windows' backslashes.
                pairs[_escaped(was)] = _escaped(now)
        either = b"|".join(map(re.escape, sorted(pairs, key=len, reverse=True)))
        whole = re.compile(rb"(?<![\w.~-])(?:%b)(?![\w\x80-\xff-]|\.\w)" % either)
        return whole.sub(lambda found: pairs[found[0]], data) if pairs else data


def _escaped(text: str) -> bytes:
    return encode_path(json.dumps(text, ensure_ascii=False)[1:-1])


def _texts(fields: object) -> dict[str, str]:
    """Nothing on a remote is trusted. A home of `/` would be in every path."""
    items = fields.items() if isinstance(fields, dict) else ()
    return {k: v for k, v in items if isinstance(v, str) and len(v) > 1 and v.isprintable()}
