"""The AdmissionReview protocol: a request in, and a verdict out."""

import asyncio
import base64
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

import jsonpatch
import orjson
from aiohttp import web

from kueue.api.validation import FieldError
from kueue.kube.errors import KubeError
from kueue.kube.wire import decode
from kueue.objects import Json, dig

_LONGEST_WARNING = 256  # The API server may cut longer ones.
_MOST_ERRORS = 50
_ADVICE_SECONDS = 3

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Review:
    """A mutating handler edits `obj`. Any handler may add errors and warnings."""

    obj: Json
    old: Json | None
    user: str = ""
    errors: list[FieldError] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    async def advise(self, warnings: Awaitable[list[str]]) -> None:
        """Advice is a courtesy: a request is never refused, or held up for long, because it could not be given."""
        try:
            async with asyncio.timeout(_ADVICE_SECONDS):
                self.warnings += await warnings
        except (KubeError, TimeoutError) as error:
            log.warning("No advice for a request", extra={"error": str(error) or "timed out"})
        except Exception:
            log.exception("No advice for a request")


Handler = Callable[[Review], Awaitable[None]]


async def read_request(request: web.Request) -> tuple[Json, Json]:
    """The envelope to answer in, and the request that it holds."""
    try:
        body = decode(await request.read())
        asked = body["request"]
        return {"apiVersion": body["apiVersion"], "kind": body["kind"], "response": {"uid": asked["uid"]}}, asked
    except (ValueError, KeyError, TypeError) as error:
        raise web.HTTPBadRequest(text=f"the body is not a review: {error!r}") from error


def respond(envelope: Json, **response: object) -> web.Response:
    envelope["response"].update(response)
    return web.Response(body=orjson.dumps(envelope), content_type="application/json")


def admission_route(handler: Handler, *, mutates: bool) -> Callable[[web.Request], Awaitable[web.Response]]:
    async def route(request: web.Request) -> web.Response:
        envelope, asked = await read_request(request)
        if not isinstance(obj := asked.get("object"), dict):
            raise web.HTTPBadRequest(text="the review holds no object")
        obj.setdefault("metadata", {})
        received = orjson.dumps(obj) if mutates else b""
        review = Review(obj, asked.get("oldObject"), dig(asked, "userInfo", "username") or "")
        await handler(review)
        warnings = [_printable(warning) for warning in review.warnings]
        if review.errors:
            return respond(envelope, allowed=False, status=_refusal(obj, review.errors), warnings=warnings)
        if not mutates or orjson.dumps(obj) == received:
            return respond(envelope, allowed=True, warnings=warnings)
        patch = base64.b64encode(orjson.dumps(jsonpatch.make_patch(orjson.loads(received), obj).patch)).decode()
        return respond(envelope, allowed=True, warnings=warnings, patchType="JSONPatch", patch=patch)

    return route


def _refusal(obj: Json, errors: Sequence[FieldError]) -> Json:
    shown = errors[:_MOST_ERRORS]
    causes = [{"reason": "FieldValueInvalid", "field": error.path, "message": error.message} for error in shown]
    details = {"kind": obj.get("kind"), "name": obj["metadata"].get("name", ""), "causes": causes}
    return {"code": 422, "reason": "Invalid", "message": "; ".join(map(str, shown)), "details": details}


def _printable(warning: str) -> str:
    """The API server drops a warning that holds a control character."""
    text = "".join(character if character.isprintable() else "?" for character in warning)
    return text if len(text) <= _LONGEST_WARNING else f"{text[: _LONGEST_WARNING - 3]}..."
