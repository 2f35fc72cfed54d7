"""Whether a path is ordinary, ignored or left out, as far as its name and place decide."""

import functools
import os
import re
import zlib
from collections.abc import Container
from typing import NamedTuple

from agent_time_machine.store.git import repository
from agent_time_machine.store.git.ignore import IgnoreFile
from agent_time_machine.store.git.repository import Repository
from agent_time_machine.store.git.settings import Settings
from agent_time_machine.store.model import file_names, paths
from agent_time_machine.store.model.entries import Area, Reason
from agent_time_machine.store.platform import fs, reading, spelling
from agent_time_machine.store.platform.stamps import stamp_of
from agent_time_machine.store.scanning.fingerprints import Fingerprints
from agent_time_machine.store.scanning.sealer import Sealer
from agent_time_machine.store.workspace import Workspace

MAX_DEPTH = 128
# Folders that are not listed, though single paths in them can be saved.
NOT_LISTED = (Reason.REGENERABLE, Reason.UNWALKED)
_VERSION_CONTROL = frozenset({b".git", b".jj", b".hg"})
_RULE_NAMES = (b".git", b".gitignore")
_WILDCARD = re.compile(rb"[*?[\\]")
_LARGEST_IGNORE_FILE = 4 << 20

_parsed = functools.lru_cache(maxsize=1024)(IgnoreFile)


def is_version_control(name: bytes, place: bytes) -> bool:
    """So is `.GIT`, if the volume of `place`, an absolute path at or near it, ignores case."""
    if name.lower() not in _VERSION_CONTROL:
        return False
    return name in _VERSION_CONTROL or spelling.folds_case(place)


def in_version_control(place: bytes, path: bytes) -> bool:
    return any(is_version_control(name, place) for name in paths.parts(path))


class Checkout:
    """What one git repository tracks. Its index is parsed only once a verdict needs it."""

    def __init__(self, folder: bytes, found: Repository, users: Settings) -> None:
        self.repository = found
        self.ignoring = users._replace(repository=found).ignoring(folder)
        self.stamp = 0
        self._cut = len(folder.rstrip(b"/")) + 1
        self._tracked: dict[bytes, bytes] | None = None

    def refresh(self) -> bool:
        """Says whether git's index changed."""
        try:
            now = stamp_of(fs.stat(self.repository.index_file))
        except OSError:
            now = 0
        changed, self.stamp = now != self.stamp, now
        if changed:
            self._tracked = None
        return changed

    def names(self, folder: bytes) -> bytes:
        """The tracked names in a folder given by its absolute path, as b"/a/b/"."""
        if self._tracked is None:
            self._tracked = self.repository.tracked()
        return self._tracked.get(folder[self._cut :], b"")


class Scope(NamedTuple):
    """The rules in force in one folder."""

    # Differs whenever a verdict might.
    key: int
    # Ignore files, strongest first, each with the length of its folder's absolute path.
    files: tuple[tuple[int, IgnoreFile], ...] = ()
    checkout: Checkout | None = None
    # The patterns ignore the folder itself, and so all that git does not track in it.
    ignored: bool = False
    included: bool = False
    reason: Reason | None = None

    @property
    def area(self) -> Area:
        return Area.IGNORED if self.ignored else Area.FILES


class Rules:
    def __init__(self, workspace: Workspace) -> None:
        home, root = workspace.home, workspace.root
        self.home = home
        self.settings = settings = workspace.settings()
        self.root = paths.slashed(os.fsencode(root))
        self.never_scanned = home.registry.never_scanned(root)
        self.brain = home.registry.brain_at(root)
        self._prefix = self.root.rstrip(b"/") + b"/"
        self.timeline = workspace.folder
        self._agent_homes = home.agent_homes
        self._user_home = paths.slashed(os.fsencode(home.user_home))
        self._store = paths.slashed(os.fsencode(home.path))
        self._exclude = _patterns(settings.exclude)
        self._include = _patterns(settings.include)
        self._literal_includes = _literal_includes(settings.include)
        self.sealer = Sealer(workspace, settings)
        keys = settings.vault, settings.vault_recipients, self.sealer.key_generation
        deciding = settings.max_file_mb, settings.include, settings.exclude, keys, self._store
        self._key = zlib.crc32(repr(deciding).encode())
        self._key += self.brain is not None
        self._checkouts: dict[bytes, Checkout] = {}
        self._git_settings = Settings(self._user_home, os.fsencode(home.config_home), None)

    @functools.cached_property
    def fingerprints(self) -> Fingerprints:
        """What is known of credentials' content, for the files that no name gives away."""
        return Fingerprints(self.timeline)

    def settings_places(self) -> list[str]:
        """What the paths of programs' settings begin with, as `~/.bashrc` and `~/.claude/x` do.

        They are saved only where nothing is scanned.
        """
        if not self.never_scanned:
            return []
        return [
            *map(paths.slashed, self._agent_homes.private()),
            os.fsdecode(self._user_home) + "/.",
        ]

    def absolute(self, path: bytes) -> bytes:
        return self._prefix + path if path else self.root

    def around_root(self) -> Scope:
        """What a repository that holds the workspace says of it."""
        if self.brain is not None:  # Its allow-list takes the place of every ignore rule.
            return Scope(self._key, included=True)
        bare = Scope(self._key, reason=Reason.UNWALKED if self.never_scanned else None)
        top = self.enclosing_checkout()
        if top is None:
            return self._in_no_checkout(bare)
        scope, folder = bare, top
        for name in self.root[len(top.rstrip(b"/")) + 1 :].split(b"/") if top != self.root else ():
            scope = self._enter(scope, folder, None)
            folder = folder.rstrip(b"/") + b"/" + name
            if _matches(scope, folder, True):
                # The workspace is itself ignored, as `repo/tmp` may be. Record it all the same.
                return self._in_no_checkout(bare)
        return scope

    def _in_no_checkout(self, scope: Scope) -> Scope:
        for source in self._users_ignore_files:
            scope = self.with_ignore_file(scope, self.root, _read(source))
        return scope

    @functools.cached_property
    def _users_ignore_files(self) -> tuple[bytes, ...]:
        return self._git_settings.ignoring(self.root).files

    def repository(self) -> Repository | None:
        top = self.enclosing_checkout()
        checkout = None if top is None else self._checkout(top)
        return checkout.repository if checkout else None

    def tracking_changed(self) -> bool:
        return any([checkout.refresh() for checkout in self._checkouts.values()])  # noqa: C419

    def judge_folder(self, outer: Scope, path: bytes, was: str, named: bool) -> Scope:
        """The verdict on a folder, before it is opened. `was` is its last reason, if it had one."""
        if not path:
            return outer
        folder = self._prefix + path
        included = outer.included or bool(self._include and self._include.match(path, True))
        ignored = not included and (outer.ignored or _matches(outer, folder, True))
        # Many projects ignore all that this folder holds, and not the folder.
        if not (ignored or included) and folder.endswith(b"/__pycache__"):
            ignored = _matches(outer, folder + b"/module.pyc", False)
        reason = self.refusal(path, True)
        if reason or included:
            pass
        elif self.is_too_deep(path):
            reason = Reason.TOO_DEEP
        elif outer.reason is Reason.REGENERABLE:
            reason = outer.reason
        # A regenerable folder stays so: an older .gitignore must not flood the history with builds.
        elif (ignored or was == Reason.REGENERABLE or _ignores_itself(folder)) and is_regenerable(
            folder
        ):
            reason, ignored = Reason.REGENERABLE, True
        elif outer.reason is Reason.UNWALKED and was:
            reason = outer.reason if not named or self._holds_user_home(folder) else None
        if (ignored, included, reason) == outer[3:]:
            return outer
        key = hash((outer.key, ignored, included, reason is None))
        return Scope(key, outer.files, outer.checkout, ignored, included, reason)

    def enter(self, scope: Scope, path: bytes, listed: Container[bytes] | None) -> Scope:
        """Add what the folder's own `.git` and `.gitignore` say."""
        folder = self.absolute(path)
        if listed is None:
            listed = [name for name in _RULE_NAMES if fs.access(folder + b"/" + name, os.F_OK)]
            if b".git" not in listed:
                self._checkouts.pop(folder, None)
        if path and b".git" in listed and repository.checkout_kind(folder) == "worktree":
            return scope._replace(reason=Reason.WORKTREE)
        return self._enter(scope, folder, listed)

    def is_project_below(self, path: bytes) -> bool:
        """Whether it is a checkout under the home directory or `/`, which claim no project."""
        return self.never_scanned and repository.checkout_kind(self.absolute(path)) is not None

    def judge_file(self, scope: Scope, path: bytes) -> tuple[bool, Reason | None]:
        """Whether the patterns ignore it, and why it must not be read, if so."""
        included = self.is_included(scope, path)
        ignored = not included and (scope.ignored or _matches(scope, self._prefix + path, False))
        return ignored, self.refusal(path, False)

    def is_excluded(self, folder: bytes) -> bool:
        return bool(self._exclude and self._exclude.match(folder, True))

    def is_included(self, scope: Scope, path: bytes) -> bool:
        return scope.included or bool(self._include and self._include.match(path, False))

    def tracked_names(self, scope: Scope, path: bytes) -> bytes:
        return scope.checkout.names(self.absolute(path)) if scope.checkout else b""

    def tracked_key(
        self, scope: Scope, path: bytes, known: tuple[int, int] | None = None
    ) -> tuple[int, int]:
        now = scope.checkout.stamp if scope.checkout else 0
        if known is not None and known[0] == now:
            return known
        return now, zlib.crc32(self.tracked_names(scope, path))

    def kept_names(self, scope: Scope, path: bytes) -> set[bytes]:
        """What is saved in a folder that is not listed, even when no call names it."""
        kept = set(self._literal_includes.get(path, ()))
        if scope.reason is Reason.REGENERABLE:
            kept.update(filter(None, self.tracked_names(scope, path).split(b"/")))
        return kept

    @staticmethod
    def is_too_deep(path: bytes) -> bool:
        return path.count(b"/") >= MAX_DEPTH

    def refusal(self, path: bytes, is_dir: bool) -> Reason | None:
        """Why a path must not be read, whoever names it."""
        if is_dir and self._prefix + path == self._store:
            return Reason.STORE
        if is_version_control(path.rpartition(b"/")[2], self.root):
            return Reason.VERSION_CONTROL
        if self._exclude and self._exclude.match(path, is_dir):
            return Reason.EXCLUDED
        if self.brain is not None and not self.brain.allows(path, is_dir=is_dir):
            return Reason.NOT_BRAIN
        return None

    def _enter(self, scope: Scope, folder: bytes, listed: Container[bytes] | None) -> Scope:
        if scope.reason is Reason.UNWALKED and self._holds_user_home(folder):
            return scope  # A repository of dotfiles usually ignores everything.
        if (listed is None or b".git" in listed) and (checkout := self._checkout(folder)):
            if scope.ignored:
                scope = scope._replace(checkout=checkout, key=hash((scope.key, 1)))
            else:
                scope = scope._replace(checkout=checkout, files=(), key=hash((scope.key, 2)))
                for source in checkout.ignoring.files:
                    scope = self.with_ignore_file(scope, folder, _read(source))
        if not scope.ignored and (listed is None or b".gitignore" in listed):
            scope = self.with_ignore_file(
                scope, folder, _read(folder + b"/.gitignore", follow=False)
            )
        return scope

    @staticmethod
    def with_ignore_file(scope: Scope, folder: bytes, data: bytes) -> Scope:
        if not data:
            return scope
        folds = scope.checkout is not None and scope.checkout.ignoring.folds_case
        return scope._replace(
            key=hash((scope.key, zlib.crc32(data), len(data), len(folder), folds)),
            files=((len(folder.rstrip(b"/")) + 1, _parsed(data, folds)), *scope.files),
        )

    def _checkout(self, folder: bytes) -> Checkout | None:
        if not fs.access(folder + b"/.git", os.F_OK):
            self._checkouts.pop(folder, None)
            return None
        checkout = self._checkouts.get(folder)
        if checkout is None and (found := Repository.at(folder)):
            checkout = self._checkouts[folder] = Checkout(folder, found, self._git_settings)
            checkout.refresh()
        return checkout

    def enclosing_checkout(self) -> bytes | None:
        folder = self.root
        while not self._holds_user_home(folder):
            if fs.access(folder + b"/.git", os.F_OK):
                return folder
            folder = os.path.dirname(folder)
        return None

    def _holds_user_home(self, folder: bytes) -> bool:
        is_top = folder == os.path.dirname(folder)
        return is_top or (self._user_home + b"/").startswith(folder + b"/")


def _matches(scope: Scope, absolute: bytes, is_dir: bool) -> bool:
    for cut, file in scope.files:
        if (verdict := file.match(absolute[cut:], is_dir)) is not None:
            return verdict
    return False


def is_regenerable(folder: bytes) -> bool:
    """Whether a tool made this git-ignored folder and can make it again."""
    name = os.path.basename(folder)
    if file_names.sounds_regenerable(name):
        return True
    return name not in file_names.NEVER_REGENERABLE and any(
        fs.access(folder + b"/" + marker, os.F_OK) for marker in file_names.REGENERABLE_MARKERS
    )


def is_dependency_folder(folder: bytes) -> bool:
    """Whether it is regenerable and no build folder: packages, a virtual environment, a cache."""
    if file_names.is_build_output(os.path.basename(folder)):
        return fs.access(folder + b"/pyvenv.cfg", os.F_OK)
    return is_regenerable(folder)


def _ignores_itself(folder: bytes) -> bool:
    if not file_names.may_ignore_itself(folder.rpartition(b"/")[2]):
        return False
    lines = _read(folder + b"/.gitignore", follow=False).splitlines()
    return [line for line in lines if line and not line.startswith(b"#")] == [b"*"]


def _patterns(lines: tuple[str, ...]) -> IgnoreFile | None:
    return IgnoreFile("\n".join(lines).encode()) if lines else None


def _literal_includes(patterns: tuple[str, ...]) -> dict[bytes, set[bytes]]:
    """For each folder, the names that `include` gives in full, and that need no listing."""
    found: dict[bytes, set[bytes]] = {}
    for pattern in patterns:
        folder = b""
        for name in pattern.encode().strip(b"/").split(b"/"):
            if name in (b"", b".", b"..") or name.startswith(b"!") or _WILDCARD.search(name):
                break
            found.setdefault(folder, set()).add(name)
            folder = paths.join(folder, name)
    return found


def _read(path: bytes, *, follow: bool = True) -> bytes:
    return reading.read_or_empty(path, _LARGEST_IGNORE_FILE, follow=follow)
