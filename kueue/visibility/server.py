"""This module serves the routes.

A request is authenticated, then authorised, and only then checked against the cluster state. So a caller without
permission cannot learn whether an object exists.
"""

import asyncio
import logging
from collections.abc import Callable
from functools import cache, partial

import orjson
from aiohttp import web
from aiohttp.typedefs import Handler

from kueue.api.resources import VISIBILITY_GROUP
from kueue.kube.client.errors import KubeError
from kueue.kube.client.rest import Client
from kueue.kube.serving.access import FrontProxy, Reviewer, User
from kueue.kube.serving.server import Server, new_application
from kueue.kube.serving.tls_options import TlsOptions
from kueue.objects import Json, make_key
from kueue.state.cluster import ClusterState
from kueue.visibility.discovery import documents
from kueue.visibility.refusal import RefusalError
from kueue.visibility.route import Query, Route
from kueue.visibility.routes import ROUTES
from kueue.visibility.what_if import WhatIfService

MOST_BODY_BYTES = 3 * 2**20  # As the API server's own limit.
_JSON_RANGES = ("application/json", "application/*", "*/*")

log = logging.getLogger(__name__)


class VisibilityServer:
    """`synced` is set once the cluster state is complete.

    Token and access reviews are writes, so `client` must be one that works on a replica that is not the leader.
    """

    def __init__(
        self,
        state: ClusterState,
        what_if: WhatIfService,
        synced: asyncio.Event,
        client: Client,
        host: str,
        port: int,
        tls: TlsOptions,
    ) -> None:
        self._state = state
        self._what_if = what_if
        self._synced = synced
        self._reviewer = Reviewer(client)
        self.server = Server(self._application(), host, port, tls)
        self._proxy = FrontProxy(client, self.server.set_client_ca)

    async def run(self) -> None:
        await self._proxy.run()

    def _application(self) -> web.Application:
        application = new_application(MOST_BODY_BYTES)
        application.middlewares.append(_errors_as_status)
        # These are served before the informers sync: an unavailable APIService stops every namespace's deletion.
        for path, build in documents().items():
            application.router.add_get(path, partial(self._describe, build))
        for route in ROUTES:
            for version in route.versions:
                application.router.add_route(route.method, route.path(version), partial(self._answer, route, version))
        return application

    async def _describe(self, build: Callable[[], Json], request: web.Request) -> web.Response:
        # The API server has authorised what it passes on. It also polls these, which must cost an idle manager nothing.
        if self._proxy.identify(request) is None:
            user = await self._caller(request)
            if not await self._reviewer.may_request(user, "get", request.path):
                raise RefusalError(403, "Forbidden", f'forbidden: User "{user.name}" cannot get path "{request.path}"')
        _require_json(request)
        return web.Response(body=_encoded(build), content_type="application/json")

    async def _answer(self, route: Route, version: str, request: web.Request) -> web.Response:
        namespace, name = request.match_info.get("namespace", ""), request.match_info["name"]
        resource = route.parent.at(version)
        subject = f'{resource.qualified_name} "{name}"'
        details = {"name": name, "group": resource.group, "kind": resource.plural}
        user = await self._caller(request)
        if not await self._reviewer.may(user, route.verb, resource, namespace, name, route.subresource):
            scope = f'in the namespace "{namespace}"' if namespace else "at the cluster scope"
            what = f'resource "{route.name}" in API group "{resource.group}"'
            denial = f'User "{user.name}" cannot {route.verb} {what} {scope}'
            raise RefusalError(403, "Forbidden", f"{subject} is forbidden: {denial}", details)
        _require_json(request)
        parameters = {each.name: each.read(request.query.get(each.name)) for each in route.parameters}
        body = await request.read() if route.body else b""
        if not self._synced.is_set():
            raise _unavailable("this replica is still reading the cluster's queues and Workloads")
        key = make_key(namespace, name)
        if not route.parent.exists(self._state, key):
            raise RefusalError(404, "NotFound", f"{subject} not found", details)
        answer = await route.answer(Query(self._state, key, parameters, self._what_if, user.name, body))
        metadata = {"name": name, "namespace": namespace} if namespace else {"name": name}
        return _json({"kind": route.reply, "apiVersion": resource.api_version, "metadata": metadata, **answer})

    async def _caller(self, request: web.Request) -> User:
        if user := self._proxy.identify(request) or await self._reviewer.bearer(request):
            return user
        if not self._proxy.synced.is_set():
            raise _unavailable("this replica has not yet read kube-system/extension-apiserver-authentication")
        raise RefusalError(401, "Unauthorized", "Unauthorized")


@web.middleware
async def _errors_as_status(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except RefusalError as error:
        refusal = error
    except web.HTTPMethodNotAllowed:
        refusal = RefusalError(405, "MethodNotAllowed", f"{VISIBILITY_GROUP} is read-only")
    except web.HTTPRequestEntityTooLarge:
        refusal = RefusalError(413, "RequestEntityTooLarge", f"a request may have {MOST_BODY_BYTES // 2**20} MiB")
    except web.HTTPNotFound:
        served = ", ".join(route.name for route in ROUTES)
        refusal = RefusalError(404, "NotFound", f"no such route: {VISIBILITY_GROUP} serves {served}")
    except KubeError as error:
        log.warning("Cannot review a visibility request", extra={"error": str(error)})
        refusal = _unavailable("the API server did not say whether the request is allowed")
    except Exception:
        log.exception("A visibility request failed", extra={"path": request.path})
        refusal = RefusalError(500, "InternalError", "the request failed: the manager's log has the cause")
    return _json(refusal.status, refusal.code)


def _require_json(request: web.Request) -> None:
    """Refuse a client that does not accept plain JSON. Most list a Table or protobuf first, and JSON last."""
    ranges = request.headers.get("Accept", "").replace(" ", "").lower() or "*/*"
    if not any(each.partition(";")[0] in _JSON_RANGES and ";as=" not in each for each in ranges.split(",")):
        raise RefusalError(406, "NotAcceptable", "only application/json is served")


def _unavailable(message: str) -> RefusalError:
    return RefusalError(503, "ServiceUnavailable", message)


@cache
def _encoded(build: Callable[[], Json]) -> bytes:
    return orjson.dumps(build())


def _json(body: Json, status: int = 200) -> web.Response:
    return web.Response(body=orjson.dumps(body), status=status, content_type="application/json")
