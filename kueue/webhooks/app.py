"""This module builds the webhook server's routes, and gives each one its handler."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import get_args

from aiohttp import web

from kueue.api import validation
from kueue.api.conversion import ConversionError, convert
from kueue.api.frameworks import FRAMEWORKS, with_pods
from kueue.api.resources import LOCAL_QUEUES
from kueue.install.webhooks import CHILD_PATHS, CONVERSION_PATH, OWN_HOOKS, REPLACEMENT_PATH, Action, Hook
from kueue.jobs.adapter import Adapter
from kueue.jobs.pods.parents import parents_for
from kueue.kube.serving.server import new_application
from kueue.objects.builtin import JOBS, PODS
from kueue.state.scope import Scope
from kueue.webhooks.children import ChildHooks
from kueue.webhooks.default_queue import DefaultQueueHook
from kueue.webhooks.jobs import JobHooks
from kueue.webhooks.lookup import Lookup
from kueue.webhooks.own_kinds import OwnKinds
from kueue.webhooks.pods import ParentHooks, PodHooks
from kueue.webhooks.replacements import ReplacementHook
from kueue.webhooks.review import Review, admission_route, read_request, respond


def application(
    lookup: Lookup,
    scope: Scope,
    adapters: Sequence[Adapter],
    options: validation.Options,
    frameworks: Collection[str],
    default_queues: DefaultQueueHook | None = None,
) -> web.Application:
    own = OwnKinds(lookup, options)
    handlers: list[tuple[Hook, OwnKinds | JobHooks]] = [(hook, own) for hook in OWN_HOOKS]
    kinds = {adapter.resource: JobHooks(adapter, scope, lookup) for adapter in adapters}
    if "pod" in with_pods(frameworks):
        parents = parents_for(frameworks)
        kinds[PODS] = PodHooks(parents, scope, lookup)
        kinds |= {parent.resource: ParentHooks(parent, scope, lookup) for parent in parents}
    for resource, hooks in kinds.items():
        handlers += [(Hook("mutate", resource), hooks), (Hook("validate", resource), hooks)]
    readers = {each.resource: each for each in (*adapters, *parents_for(frameworks))}
    app = new_application()
    app.router.add_post(CONVERSION_PATH, _convert)
    children = ChildHooks(adapters, scope, lookup)
    app.router.add_post(CHILD_PATHS["mutate"], admission_route(children.mutate, mutates=True))
    app.router.add_post(CHILD_PATHS["validate"], admission_route(children.validate, mutates=False))
    app.router.add_post(REPLACEMENT_PATH, admission_route(ReplacementHook(lookup.state).validate, mutates=False))
    for hook, handler in handlers:
        mutates = hook.action == "mutate"
        handle = handler.mutate if mutates else handler.validate
        if mutates and hook.resource == JOBS:
            handle = partial(_mutate_and_validate_new, handler)
        elif hook.resource == LOCAL_QUEUES and default_queues is not None:
            handle = partial(_validate_and_wait_until_covered, handler, default_queues)
        elif not mutates and hook.resource in readers:
            handle = partial(_validate_as_job_and_child, handler, children)
        app.router.add_post(hook.path, admission_route(handle, mutates=mutates, adapter=readers.get(hook.resource)))
    # The installers may register a kind that the configuration does not enable.
    served = {hook.path for hook, _ in handlers}
    for hook in (Hook(action, resource) for resource in FRAMEWORKS.values() for action in get_args(Action)):
        if hook.path not in served:
            app.router.add_post(hook.path, admission_route(_allow, mutates=False))
    return app


async def _mutate_and_validate_new(handler: OwnKinds | JobHooks, review: Review) -> None:
    """Validate a new Job here too, because `install.skips` spares most of them the validating call.

    If that call is made after all, the API server drops the repeated warnings.
    """
    await handler.mutate(review)
    if review.old is None:
        metadata = review.obj["metadata"]
        # The API server gives it these later. The copy shares the lists of errors and warnings.
        named = {"name": metadata.get("generateName", ""), "uid": "", **metadata}
        await handler.validate(replace(review, obj={**review.obj, "metadata": named}))


async def _validate_as_job_and_child(handler: OwnKinds | JobHooks, children: ChildHooks, review: Review) -> None:
    """A child may have its parent's queue label, as a RayJob's cluster does, and then it comes to this route."""
    await handler.validate(review)
    if review.obj.get("kind") != "Scale":
        await children.validate(review)


async def _validate_and_wait_until_covered(
    handler: OwnKinds | JobHooks, hook: DefaultQueueHook, review: Review
) -> None:
    await handler.validate(review)
    if not review.errors:
        await hook.wait_until_covered(review)


async def _allow(_review: Review) -> None:
    pass


async def _convert(request: web.Request) -> web.Response:
    envelope, asked = await read_request(request)
    if not (isinstance(objects := asked.get("objects"), list) and all(isinstance(obj, dict) for obj in objects)):
        raise web.HTTPBadRequest(text="the review holds no list of objects")
    try:
        converted = [convert(obj, asked.get("desiredAPIVersion", "")) for obj in objects]
    except ConversionError as error:
        return respond(envelope, result={"status": "Failure", "message": f"cannot convert: {error}"})
    return respond(envelope, result={"status": "Success"}, convertedObjects=converted)
