"""One request, as its handler sees it: where, for whom, and how much it may say."""

import os
import time
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Literal

import anyio.from_thread
import anyio.lowlevel
from mcp import types
from mcp.server.context import ServerRequestContext

from agent_time_machine.resources.readers import Reader
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.agents import agents
from agent_time_machine.server.mcp import fitting
from agent_time_machine.server.mcp.fitting import Result
from agent_time_machine.server.mcp.workspaces import Workspaces
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.recording.calls import undoing_session

_PROGRESS_SECONDS = 0.1
_LONGEST_NAME = 60


def reader_of(request: ServerRequestContext[Any], by_person: bool = False) -> Reader:
    """Who reads the answer. It approves nothing, so any client may say."""
    meta: Mapping[str, Any] = request.meta or {}
    if (named := meta.get("tm/reader")) in (Reader.PAGE, Reader.APP):
        return Reader(named)
    return Reader.TERMINAL if by_person else Reader.MODEL


class Call:
    """Use it on the handler's own thread."""

    def __init__(
        self,
        request: ServerRequestContext[Any],
        params: types.RequestParams,
        workspaces: Workspaces,
        *,
        client_approves: bool,
    ) -> None:
        self.request = request
        self.params = params
        self._workspaces = workspaces
        self._meta: Mapping[str, Any] = request.meta or {}
        # A model writes arguments and never `_meta`, but only a client that was launched as
        # trusted may speak for a person there.
        self._trusted = self._meta if client_approves else {}
        self._loop = anyio.lowlevel.current_token()
        self._reported = (0.0, -1)
        self._stage = ("", 0)
        named = self._meta.get("tm/workspace")
        self.workspace: str | None = named if isinstance(named, str) else None

    @cached_property
    def ctx(self) -> Context:
        reader = reader_of(self.request, self.by_person)
        ctx = self._workspaces.context(self.workspace).read_by(reader)
        ctx.reach = None if self.by_person else [*map(str, self._workspaces.permitted())]
        ctx.is_following = self._meta.get("tm/following") is True
        client = self.request.session.client_params
        ctx.client = client.client_info.name[:_LONGEST_NAME] if client else ""
        return ctx

    def context_for(self, folder: str) -> Context:
        """The workspace that a request would get by naming this folder."""
        return self._workspaces.context(folder)

    def may_use(self, folder: str) -> bool:
        """Whether a request could name this folder as its `workspace`."""
        try:
            self._workspaces.context(folder)
        except BadInput:
            return False
        return True

    @property
    def by_person(self) -> bool:
        return self._trusted.get("tm/approved") is True

    @property
    def is_from_the_app(self) -> bool:
        """No model can claim it. Any client can, so it is never enough for a write."""
        return reader_of(self.request) is Reader.APP

    def require_person(self) -> None:
        if not self.by_person:
            raise BadInput(
                "Only a person can do this, and the request does not come from one.",
                hint="Ask the user to do it.",
            )

    def wishes(self, wish: Literal["force", "ignored"]) -> bool:
        """Whether a person asked for what `--force` or `--ignored` does."""
        return self._trusted.get(f"tm/{wish}") is True

    @property
    def choices(self) -> object:
        """What the timeline interface asks of a plan. It may be too long for an address."""
        return self._meta.get("tm/choices", {})

    @property
    def session(self) -> str | None:
        """The agent's session, where its host tells."""
        keys = (agent.request_session_key for agent in agents().values())
        for key in ("tm/session", *filter(None, keys)):
            if (session := self._meta.get(key)) and isinstance(session, str):
                return session
        # Before the environment, which still names the old session after Claude Code's /clear.
        asked_by_agent = not self.by_person and self.ctx.recorded
        if asked_by_agent and (seen := undoing_session(self.ctx.workspace)):
            return seen
        # Over HTTP the environment is that of whoever started the server, not the caller's.
        if self.request.request is None:
            names = (agent.server_session_variable for agent in agents().values())
            return next(filter(None, map(os.environ.get, names)), None)
        return None

    @property
    def budget(self) -> int:
        """How many characters the whole result may take."""
        asked = self._trusted.get("tm/max_chars")
        return max(asked, fitting.BUDGET) if isinstance(asked, int) else fitting.BUDGET

    def page(self, fetch: Callable[[int], Result], render: Callable[[Result], str]) -> Result:
        """The page that `fetch(max_chars)` gives when it and its text must fit the budget."""
        return fitting.page(fetch, render, self.budget)

    def progress(self, what: str, done: int, total: int | None) -> None:
        """A `Progress` for the actions. Any thread may call it."""
        if "progress_token" not in self._meta:
            return
        # Each stage counts from nought, while the protocol wants one number that only grows.
        when, reached = self._reported
        if what != self._stage[0]:
            self._stage = (what, reached + 1)
        elif done != total and time.monotonic() - when < _PROGRESS_SECONDS:
            return
        start = self._stage[1]
        if start + done > reached:
            self._reported = (time.monotonic(), start + done)
            anyio.from_thread.run(
                self.request.session.report_progress,
                start + done,
                None if total is None else start + total,
                what,
                token=self._loop,
            )
