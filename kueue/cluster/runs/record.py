"""The whole record: the stored pages, the runs that are yet to be stored, and those that are still on."""

from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import chain
from operator import attrgetter

from kueue.cluster.runs.journal import Journal
from kueue.cluster.runs.pages import Page
from kueue.cluster.runs.run import Run
from kueue.scheduler.facts import Pair, Quota

CLOCK_SLACK = 300  # How far two replicas may differ on when a run ended.


class Record:
    def __init__(self, quotas: Callable[[str], Mapping[Pair, Quota]]) -> None:
        self.journal = Journal(quotas)
        self.pages: dict[str, Page] = {}  # By the key of their ConfigMap.
        self.loaded = False

    def in_order(self) -> list[Page]:
        return sorted(self.pages.values(), key=attrgetter("number"))

    @property
    def complete_since(self) -> int | None:
        """Runs that ended before this have made room for newer ones. None if none has."""
        pages = self.in_order()
        return pages[0].first_end if pages and pages[0].number > 1 else None

    def parts(self, since: float, now: float) -> list[tuple[int, Iterator[Run]]]:
        """Each page that reaches `since`, by number. The last comes with the runs that no page holds yet.

        It is one moment's truth, however slowly it is read. Every page but the last is full, and will not change.
        """
        unstored, pages = dict(self.journal.unstored), self.in_order()
        earlier, last = [page for page in pages[:-1] if page.last_end >= since], pages[-1] if pages else None

        def stored(page: Page | None) -> Iterator[Run]:
            return (run for run in (page.runs() if page else ()) if run.identity not in unstored)

        rest = chain(stored(last), unstored.values(), self.journal.running(now))
        return [*((page.number, stored(page)) for page in earlier), (last.number if last else 1, rest)]

    def recently_stored(self) -> Iterator[Run]:
        return stored_lately(self.in_order(), self.journal.unstored.values())

    def latest(self, pages: int = 2) -> Iterator[Run]:
        """Ended runs, oldest first."""
        unstored = dict(self.journal.unstored)
        for page in self.in_order()[-pages:]:
            yield from (run for run in page.runs() if run.identity not in unstored)
        yield from unstored.values()


def stored_lately(pages: list[Page], unstored: Collection[Run]) -> Iterator[Run]:
    """All the stored runs that a journal might still take for unstored."""
    if unstored:
        since = min(run.end for run in unstored) - CLOCK_SLACK
        for page in pages:
            yield from page.runs() if page.last_end >= since else ()
