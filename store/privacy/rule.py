"""Whether a path's content is private.

It is if it was ignored, excluded or a credential when it was saved, or is so by today's rules,
whether or not the path still exists. So are an agent's settings. Names are not private, and neither
is when a path changed.
"""

from __future__ import annotations

import contextlib
import os
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING

from agent_time_machine.store.home.agent_homes import holds_settings
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Area, Change, Entry, is_chunked
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.file_names import is_credential, is_template
from agent_time_machine.store.objects import chunks
from agent_time_machine.store.scanning.sqlite_files import database_name
from agent_time_machine.store.text.windows import text_windows
from agent_time_machine.store.workspace import Workspace

# These bring the scanner and git's readers with them, which a listing seldom needs.
if TYPE_CHECKING:
    from agent_time_machine.store.privacy.earlier import IgnoredEarlier
    from agent_time_machine.store.privacy.today import TodaysRules
    from agent_time_machine.store.scanning.fingerprints import Fingerprints


class Private(StrEnum):
    """Why content is withheld. A person who asks for it by name gets all but a credential."""

    CREDENTIAL = "credential"
    # An ordinary file, with a key or password in it that a credential file has too.
    SECRET = "secret"
    # In an agent's home, and no part of its brain. Settings can hold keys.
    SETTINGS = "settings"
    EXCLUDED = "excluded"
    IGNORED = "ignored"


class Privacy:
    """It remembers its answers, so make one for each request."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._paths: dict[bytes, Private | None] = {}
        self._contents: dict[tuple[bytes, bool], Private | None] = {}

    @cached_property
    def fingerprints(self) -> Fingerprints:
        from agent_time_machine.store.privacy.older_stores import known_credentials

        return known_credentials(self.workspace)

    def withholds(self, change: Change, *, asked: bool = False) -> Private | None:
        """Why a diff must leave this out. `asked` says that a person wants private content too."""
        sides = [self.of_entry(change.path, side) for side in (change.before, change.after)]
        reasons = [Private.CREDENTIAL] if asked else Private
        return next((why for why in reasons if why in sides), None)

    def of_entry(self, path: bytes, entry: Entry | None) -> Private | None:
        if entry is None:
            return None
        if entry.area is Area.SEALED:
            return Private.CREDENTIAL
        why = self.of_version(path, entry.oid) if entry.is_content else None
        return why or (Private.IGNORED if entry.area is Area.IGNORED else None)

    def of_version(self, path: bytes, oid: bytes) -> Private | None:
        """For the blob that a file held. An empty id stands for no file."""
        if not oid:
            return None
        by_content = self._of_content(oid, is_template(paths.split(path)[1]))
        if by_content is Private.CREDENTIAL:
            return by_content
        return self.of_path(path) or self._as_it_was_saved(path, oid) or by_content

    def of_chunks(self, oid: bytes) -> Private | None:
        """Ask this too before a large file's bytes go out. The other questions do not read one."""
        if is_chunked(oid) and self.fingerprints.sizes and (oid, False) not in self._contents:
            windows = text_windows(chunks.stream(oid, self.workspace.objects.read))
            with contextlib.suppress(Damaged):  # Whoever goes on to read it meets the same damage.
                has_secret = any(self.fingerprints.has_secret(window) for _, window in windows)
                self._contents[oid, False] = Private.SECRET if has_secret else None
        return self._contents.get((oid, False)) if is_chunked(oid) else None

    def of_path(self, path: bytes) -> Private | None:
        """What holds for every version of a file."""
        if path not in self._paths:
            # A database's log holds its rows, whatever the rules say of the log's own name.
            self._paths[path] = self._by_todays_rules(path) or (
                self._by_todays_rules(main) if (main := database_name(path)) != path else None
            )
        return self._paths[path]

    def of_any_version(self, path: bytes) -> Private | None:
        """For text that came from a file, or went into it, at a time that is not known."""
        earlier = self._earlier.began_ignored(path) and not self._today.is_included(path)
        return self.of_path(path) or (Private.IGNORED if earlier else None)

    def of_folder(self, path: bytes) -> Private | None:
        """What holds for everything in a folder. An ignored one may have tracked files."""
        return Private.EXCLUDED if self._today.is_excluded_folder(path) else None

    @cached_property
    def _today(self) -> TodaysRules:
        from agent_time_machine.store.privacy.today import TodaysRules

        return TodaysRules(self.workspace)

    @cached_property
    def _earlier(self) -> IgnoredEarlier:
        from agent_time_machine.store.privacy.earlier import IgnoredEarlier

        return IgnoredEarlier(self.workspace)

    @cached_property
    def _agent_homes(self) -> list[str]:
        """Settings are saved only where nothing is scanned. A worktree in such a home is not."""
        home = self.workspace.home
        return (
            home.agent_homes.private() if home.registry.never_scanned(self.workspace.root) else []
        )

    def _is_settings(self, path: bytes) -> bool:
        return any(
            holds_settings(one, os.path.join(self.workspace.root, os.fsdecode(path)))
            for one in self._agent_homes
        )

    def _by_todays_rules(self, path: bytes) -> Private | None:
        today = self._today
        if is_credential(b"%s/%s" % (bytes(self.workspace.root), path)):
            return Private.CREDENTIAL
        if self._is_settings(path):
            return Private.SETTINGS
        if today.is_excluded(path):
            return Private.EXCLUDED
        if today.is_ignored(path):
            return Private.IGNORED
        gone = not today.exists(path) and not today.is_included(path)
        return Private.IGNORED if gone and self._earlier.was_ignored_at_its_end(path) else None

    def _as_it_was_saved(self, path: bytes, oid: bytes) -> Private | None:
        """`include` shares a file that was ignored. So does `git add`, from its next edit on."""
        earlier, today = self._earlier, self._today
        ignored = earlier.was_saved_ignored(path, oid) or (
            earlier.comes_from_ignored(path, oid) and not today.is_tracked(path)
        )
        return Private.IGNORED if ignored and not today.is_included(path) else None

    def _of_content(self, oid: bytes, in_template: bool) -> Private | None:
        known = self.fingerprints
        if known.sizes and not is_chunked(oid) and (oid, in_template) not in self._contents:
            _, data = self.workspace.objects.find(oid) or (0, b"")
            if known.is_copy(data):
                self._contents[oid, in_template] = Private.CREDENTIAL
            elif known.has_secret(data) or (not in_template and known.resembles(data)):
                self._contents[oid, in_template] = Private.SECRET
            else:
                self._contents[oid, in_template] = None
        return self._contents.get((oid, in_template))
