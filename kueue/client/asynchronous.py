"""This module has the client for asyncio. The blocking client and the commands are built on it."""

import asyncio
import contextlib
import functools
import os
import time
import warnings
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Coroutine, Iterable
from datetime import datetime, timedelta
from typing import Any, ParamSpec, Self, TypeVar, Unpack, cast

from kueue.client.cluster import analysis, explanations, history, visibility
from kueue.client.cluster.finding import find
from kueue.client.cluster.session import Session
from kueue.client.cluster.targets import ClusterObject
from kueue.client.cluster.unqueued import without_workload
from kueue.client.errors import InvalidInput, InvalidOption, JobFailed, NotServed, WaitTimeout, as_client_errors
from kueue.client.following import waiting
from kueue.client.following.logs import read_logs
from kueue.client.following.status import read_status
from kueue.client.models import Job, LogLine
from kueue.client.submitting.arrays import Array, TaskInput, array_over, parse_array
from kueue.client.submitting.lookups import queue_names
from kueue.client.submitting.options import JobOptions
from kueue.client.submitting.submission import DryRun, submit
from kueue.kube.auth.rest_config import Overrides
from kueue.kube.client.errors import Forbidden
from kueue.objects import make_key
from kueue.objects.builtin import JOBS
from kueue.objects.times import parse_time
from kueue.visibility.replies.queues import PendingWorkload
from kueue.visibility.replies.usage import Usage
from kueue.visibility.replies.what_if import WorkloadExplanation, WorkloadForecast

REQUEST_SECONDS = 60
_DELETIONS_AT_ONCE = 10
_FORECAST_STEP_SECONDS = 300
_P = ParamSpec("_P")
_T = TypeVar("_T")


def _public(method: Callable[_P, Coroutine[Any, Any, _T]]) -> Callable[_P, Coroutine[Any, Any, _T]]:
    """Make a method raise only the client's own exceptions."""

    @functools.wraps(method)
    async def call(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        with as_client_errors():
            return await method(*args, **kwargs)

    return call


class AsyncClient:
    """This submits, follows and cancels jobs in one namespace. Use it in `async with`, or call `close`.

    It finds its kubeconfig as kubectl does, and uses the Pod's ServiceAccount where there is none. A `job` is a `Job`
    that a method returned, or a name as the commands take it: `train`, `jobset/train` or `array/sweep`.
    """

    def __init__(
        self,
        namespace: str | None = None,
        *,
        kubeconfig: str | os.PathLike[str] | None = None,
        context: str | None = None,
    ) -> None:
        self._session = Session(
            kubeconfig,
            context,
            namespace,
            overrides=Overrides(),
            request_timeout=REQUEST_SECONDS,
            user_agent="kueue-client",
            on_warning=warnings.warn,
        )

    @classmethod
    def _in_session(cls, session: Session) -> Self:
        """Return a client for a command, which has connected as its flags say."""
        client = cls()
        client._session = session
        return client

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Close the connections. The jobs go on."""
        await self._session.close()

    @_public
    async def submit(
        self, name: object = "", *, array: str | None = None, dry_run: DryRun = "none", **options: Unpack[JobOptions]
    ) -> Job:
        """Queue a job, and return it with its expected start.

        In place of the name you can give a manifest, as a dict, a Path or an object of the `kubernetes` package.
        `array` makes one task for each index, as in `1-200%20`. A `dry_run` of "client" only writes the manifest, and
        one of "server" also makes every check.
        """
        return await self._submit(name, options, None if array is None else parse_array(array), dry_run)

    @_public
    async def map(
        self,
        name: str,
        inputs: Iterable[TaskInput],
        *,
        max_running: int | None = None,
        dry_run: DryRun = "none",
        **options: Unpack[JobOptions],
    ) -> Job:
        """Queue an array with one task for each input, which is a dict of variables or a list of further arguments.

        Calling it again with the same arguments makes only the tasks that are missing.
        """
        return await self._submit(name, options, array_over(inputs, max_running), dry_run)

    @_public
    async def get(self, job: str | Job) -> Job:
        """Return the job's present status."""
        return await waiting.look(self._session, job)

    @_public
    async def wait(
        self,
        job: str | Job,
        *,
        timeout: float | None = None,
        check: bool = True,
        until_running: bool = False,
        on_change: Callable[[Job], object] | None = None,
    ) -> Job:
        """Wait until the job has ended, through preemptions and lost connections, and return its last status.

        It raises JobFailed unless the job succeeded or `check` is false, and WaitTimeout after `timeout` seconds.
        `on_change` is called with each new status, so `on_change=print` shows the progress. With `until_running`, it
        returns as soon as the job runs.
        """
        report, last, deadline = _Changes(on_change), None, asyncio.timeout(timeout)
        try:
            async with deadline, contextlib.aclosing(waiting.looks(self._session, job)) as looks:
                async for last, _ in looks:
                    report(last)
                    if until_running and last.state == "Running":
                        return last
        except TimeoutError:
            if not deadline.expired():
                raise
            status = f"{last.reference} is still {last.state.lower()}" if last else "the cluster has not answered"
            raise WaitTimeout(f"{status} after {timeout:g} seconds") from None
        assert last is not None
        if check and last.state != "Succeeded":
            raise JobFailed(last)
        return last

    async def logs(
        self,
        job: str | Job,
        *,
        follow: bool = False,
        container: str = "",
        on_change: Callable[[Job], object] | None = None,
    ) -> AsyncGenerator[LogLine, None]:
        """Yield the lines that the job's Pods have written.

        With `follow`, it waits for the start, goes on across preemptions until the job has ended, and calls `on_change`
        as `wait` does. `container` is by default the Pod's first.
        """
        with as_client_errors():
            lines = read_logs(self._session, job, container, follow=follow, on_change=_Changes(on_change))
            async with contextlib.aclosing(lines):
                async for line in lines:
                    yield line

    @_public
    async def cancel(self, job: str | Job, *, including_ended: bool = False, dry_run: DryRun = "none") -> list[Job]:
        """Delete a job, or an array's tasks, and return those that were deleted, as they were just before.

        What has ended is kept with its logs, unless `including_ended` is true.
        """
        found = await find(self._session, job)
        status, _ = await read_status(self._session, found)
        pairs = zip(found.objects, status.tasks or [status], strict=True)
        # The waiting tasks go first, or they would start on the quota that the running ones free.
        doomed = sorted(
            (pair for pair in pairs if including_ended or not pair[1].ended),
            key=lambda pair: pair[1].state != "Waiting",
        )
        at_once = asyncio.Semaphore(_DELETIONS_AT_ONCE)

        async def delete(each: ClusterObject) -> bool:
            async with at_once:
                return await self._session.delete(each.resource, each.namespace, each.obj["metadata"], dry_run)

        deleted = await asyncio.gather(*(delete(each) for each, _ in doomed))
        return [each for (_, each), was_there in zip(doomed, deleted, strict=True) if was_there]

    @_public
    async def explain(self, job: str | Job) -> WorkloadExplanation:
        """Say why a job is not running, and what would start it. Of an array, the first waiting task is explained."""
        obj, workloads = await explanations.find_job(self._session, job, JOBS)
        if not workloads:
            return await without_workload(self._session, obj)
        async with self._needing_our_manager("An explanation"):
            return (await explanations.explain_workload(self._session, workloads[0], forecast=True)).body

    @_public
    async def forecast(self, job: str | Job) -> WorkloadForecast | None:
        """Make a fresh forecast of a job's start. It is None if the job does not wait for quota."""
        _, workloads = await explanations.find_job(self._session, job, JOBS)
        if not workloads:
            return None
        async with self._needing_our_manager("A forecast"):
            why = await explanations.explain_workload(self._session, workloads[0], forecast=False)
        if why.body.position_in_cluster_queue is None:
            return None
        return (await explanations.fresh_forecast(self._session, workloads[0])).body

    @_public
    async def pending(self, queue: str | None = None, *, cluster_queue: str | None = None) -> list[PendingWorkload]:
        """List the Workloads that wait in a LocalQueue, in their order. By default all the namespace's are listed.

        A `cluster_queue` takes an administrator's rights.
        """
        if queue and cluster_queue:
            raise InvalidInput("give a queue or a cluster_queue, and not both.")
        session = self._session
        if cluster_queue:
            return await visibility.pending(session, cluster_queue)
        names = [queue] if queue else await queue_names(session)
        return [each for name in names for each in await visibility.pending(session, make_key(session.namespace, name))]

    @_public
    async def usage(
        self,
        since: datetime | timedelta = timedelta(days=7),
        until: datetime | timedelta = timedelta(0),
        *,
        all_namespaces: bool = False,
    ) -> Usage:
        """Report who held how much quota in a period, and what is left of each budget. A timedelta is a time ago."""
        now = time.time() + 1  # The record counts whole seconds, and the present one is included.
        start, end = (
            max(0, int(each.timestamp() if isinstance(each, datetime) else now - each.total_seconds()))
            for each in (since, until)
        )
        if start >= end:
            raise InvalidOption("since", "it must be before until")
        async with self._needing_our_manager("A report of usage"):
            return (await history.usage(self._session, self._session.scope(all_namespaces), start, end)).body

    @contextlib.asynccontextmanager
    async def _needing_our_manager(self, what: str) -> AsyncIterator[None]:
        """Name the cause of a refusal under Kueue, whose roles do not know our routes."""
        try:
            yield
        except (Forbidden, NotServed) as error:
            if await analysis.serves_plans(self._session):
                raise
            raise NotServed(f"{what} takes this project's visibility API, which the original Kueue lacks") from error

    async def _submit(self, name: object, options: JobOptions, array: Array | None, dry_run: DryRun) -> Job:
        given = cast(JobOptions, {option: value for option, value in options.items() if value is not None})
        if not isinstance(name, str):
            if "manifest" in given:
                raise InvalidOption("manifest", "it is given twice")
            name, given["manifest"] = "", name
        return await submit(self._session, name, given, array, dry_run)


class _Changes:
    """This passes a status on to a callback, unless it says the same as the last one."""

    def __init__(self, callback: Callable[[Job], object] | None) -> None:
        self._callback = callback
        self._last: object = None

    def __call__(self, job: Job) -> None:
        # A forecast's times drift with each one that is made, so only a move of some minutes counts.
        expected = job.forecast and job.forecast.expected
        gist = job.state, job.message, job.position, expected and parse_time(expected) // _FORECAST_STEP_SECONDS
        if self._callback and gist != self._last:
            self._last = gist
            self._callback(job)
