"""Tells clients when the timeline or the plans change.

Other processes do most of the writing, so the store is polled, and only while somebody listens.
"""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

import anyio
import anyio.to_thread
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.subscriptions import (
    InMemorySubscriptionBus,
    ListenHandler,
    ResourcesListChanged,
    ResourceUpdated,
)

from agent_time_machine.server.mcp.registry import Registry
from agent_time_machine.server.mcp.workspaces import Workspaces
from agent_time_machine.store.model.errors import TimeMachineError

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.25
_SEND_SECONDS = 5.0

_Event = ResourcesListChanged | ResourceUpdated
_Version = tuple[int, ...] | None


@dataclass
class _Listener:
    send: Callable[[_Event], Awaitable[None]]
    seen: _Version
    uris: set[str] = field(default_factory=set)
    wants_list: bool = False
    # A handshake-era client cannot ask for list changes. Having listed is taken as asking, once.
    has_listed: bool = False

    @property
    def idle(self) -> bool:
        return not (self.uris or self.wants_list or self.has_listed)


def _connection(request: ServerRequestContext[Any]) -> object:
    """The same for all requests of one client: its HTTP session, or else the server's run."""
    if request.request is None:
        return request.lifespan_context
    return request.request.headers.get("mcp-session-id")


class Subscriptions:
    def __init__(self, workspaces: Workspaces, registry: Registry) -> None:
        self._workspaces = workspaces
        self._registry = registry
        self._listeners: dict[object, _Listener] = {}
        self._wake: anyio.Event | None = None

    @asynccontextmanager
    async def running(self, _: object) -> AsyncIterator[object]:
        """The server's lifespan. Its value is new for each run: see `_connection`."""
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._poll)
            yield object()
            tasks.cancel_scope.cancel()

    async def listen(
        self, request: ServerRequestContext[Any], params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        """The 2026 protocol: one request stays open, and carries the notices."""
        bus = InMemorySubscriptionBus()
        wanted = params.notifications
        self._listeners[bus] = _Listener(
            bus.publish,
            await self._version(),
            uris=set(filter(self._can_change, wanted.resource_subscriptions or ())),
            wants_list=bool(wanted.resources_list_changed),
        )
        self._start_polling()
        try:
            return await ListenHandler(bus)(request, params)
        finally:
            del self._listeners[bus]

    async def forget_when_closed(
        self, request: ServerRequestContext[Any], params: types.NotificationParams
    ) -> None:
        """Handles `notifications/initialized`. The SDK cancels it when the connection closes."""
        try:
            await anyio.sleep_forever()
        finally:
            self._listeners.pop(_connection(request), None)

    async def subscribe(
        self, request: ServerRequestContext[Any], params: types.SubscribeRequestParams
    ) -> types.EmptyResult:
        if self._can_change(params.uri):
            (await self._listener_for(request)).uris.add(params.uri)
            self._start_polling()
        return types.EmptyResult()

    async def unsubscribe(
        self, request: ServerRequestContext[Any], params: types.UnsubscribeRequestParams
    ) -> types.EmptyResult:
        (await self._listener_for(request)).uris.discard(params.uri)
        return types.EmptyResult()

    async def note_listing(self, request: ServerRequestContext[Any]) -> None:
        (await self._listener_for(request)).has_listed = True
        self._start_polling()

    async def _listener_for(self, request: ServerRequestContext[Any]) -> _Listener:
        session = request.session

        async def send(event: _Event) -> None:
            if isinstance(event, ResourceUpdated):
                await session.send_resource_updated(event.uri)
            else:
                await session.send_resource_list_changed()

        version = await self._version()
        listener = self._listeners.setdefault(_connection(request), _Listener(send, version))
        if listener.idle:
            listener.seen = version
        return listener

    def _can_change(self, uri: str) -> bool:
        found = self._registry.find_resource(uri)
        return found is not None and found[0].changes

    def _start_polling(self) -> None:
        if self._wake is not None:
            self._wake.set()

    async def _poll(self) -> None:
        while True:
            if all(listener.idle for listener in self._listeners.values()):
                self._wake = anyio.Event()
                await self._wake.wait()
            await anyio.sleep(POLL_SECONDS)
            listeners = [each for each in self._listeners.values() if not each.idle]
            if listeners and (version := await self._version()) is not None:
                for listener in listeners:
                    if listener.seen != version:
                        listener.seen = version
                        await self._notify(listener)

    async def _notify(self, listener: _Listener) -> None:
        events: list[_Event] = [ResourceUpdated(uri=uri) for uri in sorted(listener.uris)]
        if listener.wants_list or listener.has_listed:
            events.append(ResourcesListChanged())
        listener.has_listed = False
        with anyio.move_on_after(_SEND_SECONDS):  # a client that stopped reading holds up no other
            for event in events:
                await listener.send(event)

    async def _version(self) -> _Version:
        try:
            return await anyio.to_thread.run_sync(lambda: self._workspaces.context().version())
        except (TimeMachineError, OSError):
            return None  # reading any resource reports it
        except Exception:  # this task's end would be the server's
            logger.exception("cannot tell whether the timeline changed")
            return None
