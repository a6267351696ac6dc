"""Tells the client when what is on offer has changed, or a resource that it subscribed to."""

import contextlib
import logging
import os
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server import Server
from mcp.server.session import ServerSession
from mcp.server.subscriptions import (
    InMemorySubscriptionBus,
    ListenHandler,
    PromptsListChanged,
    ResourcesListChanged,
    ResourceUpdated,
    ToolsListChanged,
)

from devtools_mcp.dispatch.dispatcher import Dispatcher
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.files import resources
from devtools_mcp.files.view import View
from devtools_mcp.server import tasks
from devtools_mcp.server.caller import Context, is_modern
from devtools_mcp.settings.project import Project
from devtools_mcp.storage import private_folder, signature
from devtools_mcp.testing.tool import renew_standby

MAX_SUBSCRIPTIONS = 100
_SETTLE_SECONDS = 0.3  # keeps the watcher's start-up out of the client's first requests
_POLL_SECONDS = 1
_DEBOUNCE_MS = 200

log = logging.getLogger(__name__)


class Notices:
    """Nothing depends on these being timely: every call reads the settings and the files for itself."""

    def __init__(self, server: Server[Any], dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._bus = InMemorySubscriptionBus()
        self._listeners = ListenHandler(self._bus)
        self._legacy_session: ServerSession | None = None
        self._subscribed: list[str] = []  # in the modern protocol, a URI is here once for each listener
        self._stamps: dict[str, object] = {}  # for each of those, a value that changes with the resource
        self._project = self._load_project()
        self._root_signature = signature(dispatcher.root)
        self._offered = dispatcher.offered() if self._project else []
        server.add_notification_handler(
            "notifications/initialized", types.NotificationParams, self._on_initialized
        )
        server.add_request_handler("resources/subscribe", types.SubscribeRequestParams, self._subscribe)
        server.add_request_handler("resources/unsubscribe", types.UnsubscribeRequestParams, self._unsubscribe)
        server.add_request_handler(
            "subscriptions/listen", types.SubscriptionsListenRequestParams, self._listen
        )

    async def watch(self) -> None:
        await anyio.sleep(_SETTLE_SECONDS)
        import watchfiles

        files = self._dispatcher.source.files
        # The first is devtools.toml. The others lie in our own folders, which must exist to be watched.
        for file in files[1:]:
            with contextlib.suppress(DevtoolsError):
                private_folder(file.parent)
        names = tuple(file.name for file in files)
        folders = {file.parent for file in files if os.path.isdir(file.parent)}
        try:
            async for _ in watchfiles.awatch(
                *folders,
                watch_filter=lambda _, path: path.endswith(names),
                recursive=False,
                debounce=_DEBOUNCE_MS,
                rust_timeout=_POLL_SECONDS * 1000,
                yield_on_timeout=True,  # for resources, and what changed before the watch began
            ):
                await self._check()
        except Exception as error:  # no watches left, or a name in the root that is not UTF-8
            log.debug("Settings are polled, since watching them failed: %r", error)
        while True:
            await self._check()
            await anyio.sleep(_POLL_SECONDS)

    def close(self) -> None:
        """Answer each `subscriptions/listen`, which tells the client that the end is no fault."""
        self._listeners.close()

    async def _on_initialized(self, context: Context, _: object) -> None:
        if not is_modern(context):
            self._legacy_session = context.session

    async def _subscribe(self, context: Context, params: types.SubscribeRequestParams) -> types.EmptyResult:
        if params.uri not in self._subscribed:
            self._add([params.uri])
        return types.EmptyResult()

    async def _unsubscribe(
        self, context: Context, params: types.UnsubscribeRequestParams
    ) -> types.EmptyResult:
        if params.uri in self._subscribed:
            self._subscribed.remove(params.uri)
        return types.EmptyResult()

    async def _listen(
        self, context: Context, params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        if "taskIds" in (params.notifications.model_extra or {}):
            tasks.require(context)  # the acknowledgement then leaves them out: tasks are polled
        uris = params.notifications.resource_subscriptions or []
        self._add(uris)
        try:
            return await self._listeners(context, params)
        finally:
            for uri in uris:
                self._subscribed.remove(uri)

    def _add(self, uris: list[str]) -> None:
        if len(self._subscribed) + len(uris) > MAX_SUBSCRIPTIONS:
            raise MCPError(
                types.INVALID_PARAMS, f"At most {MAX_SUBSCRIPTIONS} resources can be subscribed to."
            )
        new_uris = [uri for uri in uris if uri not in self._subscribed]
        self._stamps |= self._read_stamps(new_uris)
        self._subscribed += uris

    def _read_stamps(self, uris: list[str]) -> dict[str, object]:
        offers_documents = any(tool.name == "read_document" for tool in self._offered)
        if not uris or self._project is None or not offers_documents:
            return dict.fromkeys(uris)
        files = self._project.settings.files
        view = View(self._project.root, self._dispatcher.masks.redactor, files.hide, files.roots)
        return {uri: resources.stamp(view, uri) for uri in uris}

    def _load_project(self) -> Project | None:
        try:
            return self._dispatcher.source.current()
        except (DevtoolsError, OSError):
            return None

    async def _check(self) -> None:
        project = self._load_project()
        if project is None:
            return
        reloaded = project != self._project
        self._project = project
        if reloaded:
            log.info("Settings changed")
            renew_standby(project, self._dispatcher.session)
        if self._offer_changed(reloaded):
            await self._announce_lists()

        before = self._stamps
        self._stamps = self._read_stamps(self._subscribed)
        changed = [uri for uri, stamp in self._stamps.items() if reloaded or stamp != before.get(uri)]
        for uri in changed:
            await self._bus.publish(ResourceUpdated(uri))
            if self._legacy_session:
                await self._legacy_session.send_resource_updated(uri)

    def _offer_changed(self, reloaded: bool) -> bool:
        """A new entry in the root, such as `.git` or `alembic.ini`, can call for more tools."""
        root_signature = signature(self._dispatcher.root)
        if not reloaded and root_signature == self._root_signature:
            return False
        self._root_signature = root_signature
        before = self._offered
        self._offered = self._dispatcher.offered()
        return reloaded or self._offered != before

    async def _announce_lists(self) -> None:
        for event in (ToolsListChanged(), PromptsListChanged(), ResourcesListChanged()):
            await self._bus.publish(event)
        if self._legacy_session:
            await self._legacy_session.send_tool_list_changed()
            await self._legacy_session.send_prompt_list_changed()
            await self._legacy_session.send_resource_list_changed()
