"""This module lists the views that answer the dashboard's page, and turns their errors into sentences.

Each view makes a few reads with the user's own rights, and returns a reply of bounded size. Each part of a page has a
view of its own, so a user who lacks the right to one part still sees the others.
"""

import contextlib
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass

from kueue.cli.client.freshness import FreshnessCheck, describe_failure
from kueue.cli.commands.dashboard.history import HistoryViews
from kueue.cli.commands.dashboard.job_index import JobIndex
from kueue.cli.commands.dashboard.jobs import JobViews
from kueue.cli.commands.dashboard.parameters import Parameters
from kueue.cli.commands.dashboard.queues import QueueViews
from kueue.client.cluster import analysis
from kueue.client.cluster.session import Session
from kueue.client.errors import ClientError, NotServed
from kueue.dashboard.server import NotOfferedError, View, ViewError
from kueue.kube.client.errors import Forbidden, KubeError
from kueue.objects import Json


@dataclass(frozen=True, slots=True)
class _Part:
    """This is a view, with the words for a user to whom it cannot be shown."""

    session: Session
    view: View
    subject: str
    needs_our_manager: bool = False

    async def __call__(self, parameters: Parameters) -> Json:
        try:
            return await self._answer(parameters)
        except KubeError as error:
            raise ViewError(describe_failure(error)) from error
        except ClientError as error:
            raise ViewError(f"The cluster could not be read ({error}).") from error

    async def _answer(self, parameters: Parameters) -> Json:
        try:
            return await self.view(parameters)
        except (KubeError, NotServed) as error:
            is_missing = isinstance(error, NotServed) or analysis.lacks_route(error)
            if not (is_missing or isinstance(error, Forbidden)):
                raise
            # Kueue's roles grant none of our routes, so under Kueue a missing route is refused as forbidden.
            if self.needs_our_manager and not await analysis.serves_plans(self.session):
                why = "it runs the original Kueue, or its visibility API is off"
                raise NotOfferedError(f"This cluster does not offer {self.subject}: {why}.") from error
            if is_missing:
                raise NotOfferedError(f"This cluster does not offer {self.subject}.") from error
            raise NotOfferedError(f"You do not have the right to see {self.subject}.") from error


@contextlib.asynccontextmanager
async def open_views(session: Session, namespace: str) -> AsyncIterator[dict[str, View]]:
    """Yield the views by name. They show one namespace, or the whole cluster if the namespace is empty."""
    session.retries_while_busy = False  # The page shows why it was refused, and soon asks again.
    async with FreshnessCheck(session) as check, contextlib.aclosing(JobIndex(session, namespace)) as index:
        queues, history = QueueViews(session, namespace), HistoryViews(session, namespace)
        jobs = JobViews(session, namespace, index, history)

        async def freshness(_parameters: Parameters) -> Json:
            if (staleness := await check.staleness()) is None:
                return {}
            return {"cause": staleness.cause, "age": staleness.since and time.time() - staleness.since}

        parts = (
            _Part(session, queues.overview, "the queues"),
            _Part(session, queues.queue, "this queue"),
            _Part(session, queues.nodes, "the nodes"),
            _Part(session, queues.windows, "time windows"),
            _Part(session, queues.budgets, "budgets", needs_our_manager=True),
            _Part(session, jobs.jobs, "these jobs"),
            _Part(session, jobs.waiting, "the waiting jobs"),
            _Part(session, jobs.job, "this job"),
            _Part(session, jobs.starts, "forecasts of start times", needs_our_manager=True),
            _Part(session, jobs.explanation, "explanations", needs_our_manager=True),
            _Part(session, history.timeline, "past admissions and evictions", needs_our_manager=True),
            _Part(session, history.usage, "past usage", needs_our_manager=True),
            _Part(session, history.runs, "past runs", needs_our_manager=True),
        )
        yield {"freshness": freshness} | {part.view.__name__: part for part in parts}
