"""With `guard = "ask"`: the reasons why a call could not be taken back, if there are any.

Files are judged by what the before-hook did save. A fault in here is logged, and stops no call.
"""

import contextlib
import os
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from agent_time_machine.resources import guard as words
from agent_time_machine.resources.results import gap_detail
from agent_time_machine.server.agents.base.events import Event
from agent_time_machine.server.events.describing import DescribedCall
from agent_time_machine.server.events.routing import Router, real_paths
from agent_time_machine.server.runtime import log
from agent_time_machine.store.git.settings import settings_in
from agent_time_machine.store.home import vault_key
from agent_time_machine.store.home.home import Home
from agent_time_machine.store.model.entries import Entry, Kind, Reason
from agent_time_machine.store.model.paths import slashed
from agent_time_machine.store.platform import spelling
from agent_time_machine.store.platform.locating import relative
from agent_time_machine.store.recording.tracker import Tracker
from agent_time_machine.store.recording.unsaved import holds_something, unsaved
from agent_time_machine.store.shell.losses import How, Loss
from agent_time_machine.store.shell.pushes import Push, Pushes
from agent_time_machine.store.workspace import Workspace

_MOST_FOUND = 1000
_CLEANING = (How.CLEANED_IGNORED, How.CLEANED_UNTRACKED)


class Guard:
    def __init__(self, home: Home, router: Router, event: Event, call: DescribedCall) -> None:
        self._home = home
        self._router = router
        self._reasons: dict[str, None] = {}
        self._unsaved: dict[str, str] = {}
        # For each workspace that has not been looked at yet, what the call destroys in it.
        self._waiting: dict[Path, list[Loss]] = {}
        self._is_command = bool(call.call.command)
        with _harmless_faults():
            self._judge_programs(call)
            for loss in self._losses(event, call):
                self._judge_place(loss)
        # Large files, which are read after the look and before the answer.
        self._unread: list[tuple[Workspace, bytes]] = []

    def inspect(self, tracker: Tracker, seen: Entry | None) -> None:
        """Needs the lock, straight after the look that precedes the call."""
        root = tracker.rules.root
        with _harmless_faults():
            for loss in self._waiting.pop(tracker.workspace.root, ()):
                path = relative(root, os.fsencode(loss.path)) or b""
                for at, reason in islice(unsaved(tracker, seen, path, loss.how), _MOST_FOUND):
                    if reason is Reason.UNREAD:
                        self._unread.append((tracker.workspace, at))
                        continue
                    why = gap_detail(Entry(Kind.GAP, reason=reason), tracker.workspace, at)
                    why = words.NO_TIME if reason is Reason.PENDING else why
                    self._note(os.fsdecode(tracker.rules.absolute(at)), why)

    def reasons(self, *, paused: bool) -> list[str]:
        """Call it last. What no look has covered counts as not saved."""
        for workspace, path in self._unread:
            with _harmless_faults():
                latest = workspace.snapshots.latest()
                if (entry := latest and workspace.trees.at(latest.after, path)) and entry.reason:
                    why = gap_detail(entry, workspace, path)
                    why = words.NO_TIME if entry.reason is Reason.UNREAD else why
                    self._note(os.fsdecode(os.path.join(bytes(workspace.root), path)), why)
        why = words.PAUSED if paused else gap_detail(Entry(Kind.GAP, reason=Reason.UNWALKED))
        for losses in self._waiting.values():
            for loss in losses:
                # While recording is paused, to ask before every edit would stop all work.
                if not (paused and loss.how is How.OVERWRITTEN):
                    self._note(loss.path, why)
        return [*self._reasons, *[words.destroys([*self._unsaved.items()])] * bool(self._unsaved)]

    def _judge_programs(self, call: DescribedCall) -> None:
        user_home, config_home = self._home.user_home, self._home.config_home
        pushes = Pushes(str(user_home), partial(settings_in, user_home, config_home))
        for name, use in call.targets.watched_runs:
            if harm := pushes.harm(name, use):
                self._reasons[words.FORCES if harm is Push.FORCES else words.DELETES] = None
            erases = "forget" in use.words or "--purge" in use.words
            if name == "tm" and erases and {"--dry-run", "--help"}.isdisjoint(use.words):
                self._reasons[words.STORE] = None

    def _losses(self, event: Event, call: DescribedCall) -> Iterator[Loss]:
        """With real paths, and only where there is something to lose."""
        assert event.tool is not None
        cwd, home = os.path.join(event.root, event.cwd), self._home.user_home
        typed = (f"{home}{path[1:]}" if path[:2] == "~/" else path for path in event.tool.paths)
        losses = [*(Loss(path, How.OVERWRITTEN) for path in typed), *call.targets.losses]
        # `mv a b && rm b` destroys `a`.
        removed = {os.path.normpath(one.path) for one in losses if one.how is How.REMOVED}
        for old, new in reversed(call.targets.moves):
            if not removed.isdisjoint(map(str, (new, *Path(new).parents))):
                removed.add(old)
                losses.append(Loss(old, How.REMOVED))
        for path, how in losses:
            # A write goes through a link, and a removal takes the link itself.
            for real in real_paths(cwd, path)[: None if how is How.OVERWRITTEN else 1]:
                if holds_something(real) and not (how is How.OVERWRITTEN and os.path.isdir(real)):
                    yield Loss(real, how)

    def _judge_place(self, loss: Loss) -> None:
        home, path = self._home, Path(loss.path)
        key = Path(spelling.real_path(vault_key.key_file(home, home.config().shared)))
        reaches_below = loss.how not in _CLEANING
        if reaches_below and home.user_home.is_relative_to(path):
            self._reasons[words.HOME] = None
        elif path.is_relative_to(home.path) or (reaches_below and home.path.is_relative_to(path)):
            self._reasons[words.STORE] = None
        elif reaches_below and key.is_relative_to(path) and key.exists():
            self._reasons[words.KEY] = None
        elif loss.how is How.MOVED:
            return
        elif root := self._router.workspace(loss.path):
            self._waiting.setdefault(root, []).append(loss)
        elif self._router.in_agent_home(loss.path):
            # An agent's file tools keep its plans and lists there.
            if self._is_command:
                self._note(loss.path, words.IN_NO_WORKSPACE)
        elif not self._router.is_scratch(loss.path):
            self._note(loss.path, words.IN_NO_WORKSPACE)

    def _note(self, absolute: str, why: str) -> None:
        self._unsaved.setdefault(
            slashed(absolute).removeprefix(slashed(f"{self._router.root}/")), why
        )


@contextlib.contextmanager
def _harmless_faults() -> Iterator[None]:
    try:
        yield
    except Exception:
        log.note("the guard failed", with_traceback=True)
