"""The webhooks of a job kind. Together they see to it that only the manager starts a queued job."""

from kueue.api import names
from kueue.api.resources import LOCAL_QUEUES
from kueue.api.validation import FieldError
from kueue.cluster.scope import Scope, Standing
from kueue.jobs import fields, reading, switch, validation, wanted
from kueue.jobs.adapter import Adapter, Unreadable
from kueue.lifecycle.priority import MissingClass
from kueue.lifecycle.slices import counts_of, is_elastic
from kueue.lifecycle.workload import Workload
from kueue.objects import Json, controller_of, labels_of, make_key
from kueue.objects.meta import is_deleting
from kueue.webhooks import dispatch, policies, submitter, work_advice
from kueue.webhooks.lookup import Lookup
from kueue.webhooks.review import Review


class JobHooks:
    def __init__(self, adapter: Adapter, scope: Scope, lookup: Lookup) -> None:
        self._adapter = adapter
        self._scope = scope
        self._lookup = lookup
        self._settings = lookup.picture.settings

    async def mutate(self, review: Review) -> None:
        job, old, adapter = review.obj, review.old, self._adapter
        if adapter.ignores(job) or not await self._in_managed_namespace(job):
            return
        if old is None and not fields.queue_name(job) and await self._has_default_queue(job):
            job["metadata"]["labels"] = {**labels_of(job), names.QUEUE_NAME: names.DEFAULT_LOCAL_QUEUE}
        self._sign(review)
        kind = self._lookup.dispatched(job) if old is None else None
        if kind and await dispatch.is_dispatched(self._lookup, job) and not await self._is_child(job, old):
            kind.take_over(job)
        if not self._scope.wants(job) or adapter.is_suspended(job) or await self._is_child(job, old):
            return
        if old is None:
            adapter.set_suspended(job, True)
        elif why := self._why_it_must_wait(job, old):
            adapter.set_suspended(job, True)
            review.warnings.append(why)
        else:
            switch.keep_placement(adapter, job, old)

    async def validate(self, review: Review) -> None:
        job, old = review.obj, review.old
        wanted_before = old is not None and self._scope.wants(old)
        if not (self._scope.wants(job) or wanted_before) or not await self._in_managed_namespace(job):
            return
        if old is not None and (is_deleting(old) or self._adapter.outcome(old)):
            return
        if all(map(self._adapter.ignores, filter(None, (job, old)))) or await self._is_child(job, old):
            return
        review.errors += validation.problems(self._adapter, job, old)
        review.errors += await policies.job_errors(self._lookup, self._adapter, job, old)
        if self._runs_unadmitted(job, old):
            review.errors.append(FieldError("spec", "a queued job stays suspended until it is admitted"))
        if not review.errors and (old is None or _queueing(job) != _queueing(old)):
            await review.advise(self._advice(job))

    def _sign(self, review: Review) -> None:
        if self._scope.wants(review.obj):
            submitter.sign(review, was_queued=review.old is not None and self._scope.wants(review.old))

    def _runs_unadmitted(self, job: Json, old: Json | None) -> bool:
        """A later mutating webhook may have undone ours."""
        return not self._adapter.is_suspended(job) and (old is None or bool(self._why_it_must_wait(job, old)))

    def _why_it_must_wait(self, job: Json, old: Json) -> str | None:
        """For an edit that leaves the job unsuspended."""
        adapter = self._adapter
        if adapter.outcome(old) or not self._scope.wants(old):
            return None
        if adapter.is_suspended(old):
            return "this job is queued, so it stays suspended until it is admitted"
        before = Workload({"spec": {"podSets": wanted.wanted_pod_sets(adapter, old, self._settings)}})
        after = wanted.wanted_pod_sets(adapter, job, self._settings)
        if not wanted.same_size(before, wanted.with_counts(after, counts_of(before)) if is_elastic(old) else after):
            return "this job no longer matches its admission, so it is stopped and queued again"
        return None

    async def _advice(self, job: Json) -> list[str]:
        priority = wanted.wanted_priority(self._adapter, job, self._lookup.picture.priority_classes)
        warnings = (
            await work_advice.about_priority_class(self._lookup, priority) if isinstance(priority, MissingClass) else []
        )
        if (kind := self._lookup.dispatched(job)) is not None:
            warnings += await dispatch.advice(self._lookup, kind, job)
        if isinstance(fault := reading.read(self._adapter, job), Unreadable):
            return [*warnings, f"{fault}; the job waits for it"]
        if fields.prebuilt_workload(job):
            return warnings
        workload = wanted.wanted_workload(self._adapter, job, {}, self._settings)
        return warnings + await work_advice.about_workload(self._lookup, workload)

    async def _in_managed_namespace(self, job: Json) -> bool:
        return self._scope.namespaces.matches(await self._lookup.namespace_labels(job["metadata"]["namespace"]))

    async def _is_child(self, job: Json, old: Json | None) -> bool:
        """An orphan that is stored may have been one, and the garbage collector must be free to edit it."""
        standing = (await self._scope.lineage(job, self._lookup.find)).standing
        return standing is Standing.CHILD or (standing is Standing.ORPHAN and _same_owner(job, old))

    async def _has_default_queue(self, job: Json) -> bool:
        if not await self._scope.takes_default_queue(job, self._lookup.find):
            return False
        key = make_key(job["metadata"]["namespace"], names.DEFAULT_LOCAL_QUEUE)
        return await self._lookup.find(LOCAL_QUEUES, key) is not None


def _queueing(job: Json) -> tuple[str, str | None]:
    return fields.queue_name(job), fields.priority_class(job)


def _same_owner(job: Json, old: Json | None) -> bool:
    return old is not None and controller_of(job) == controller_of(old)
