"""This module joins the parts of the record: daily totals, stored pages, runs not yet stored, and open runs."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import chain
from operator import attrgetter

from kueue.accounting.journal import Journal
from kueue.accounting.pages import Page
from kueue.accounting.run import Run
from kueue.accounting.totals import Total, TotalsPage
from kueue.scheduler import FlavorResource, Quota

CLOCK_SLACK = 300  # How far two replicas may differ on when a run ended.


class Record:
    def __init__(self, quotas: Callable[[str], Mapping[FlavorResource, Quota]]) -> None:
        self.journal = Journal(quotas)
        self.pages: dict[str, Page] = {}  # By the key of their ConfigMap.
        self.totals: dict[str, TotalsPage] = {}  # These are by the key of their ConfigMap too.
        self.loaded = False
        self.last_led_at: float | None = None  # When the leader before this one last renewed the lease, if known.

    def in_order(self) -> list[Page]:
        """Return the pages whose runs are not in the totals."""
        totalled = self.last_totalled_page
        return sorted((page for page in self.pages.values() if page.number > totalled), key=attrgetter("number"))

    def totals_in_order(self) -> list[TotalsPage]:
        return sorted(self.totals.values(), key=attrgetter("first_page"))

    @property
    def last_totalled_page(self) -> int:
        return max((each.last_page for each in self.totals.values()), default=0)

    def daily_totals(self, since: float) -> Iterator[Total]:
        """Return the totals that may reach `since`. Call `parts` at the same moment, and each run counts once."""
        reaching = [page for page in self.totals_in_order() if page.last_end >= since]
        return (total for page in reaching for total in page.totals())

    @property
    def totals_complete_since(self) -> int | None:
        """Runs that ended before this are in neither the pages nor the totals. None if every run is."""
        if not (totals := self.totals_in_order()):
            return self.complete_since
        return totals[0].first_end if totals[0].first_page > 1 else None

    @property
    def complete_since(self) -> int | None:
        """Runs that ended before this have made room for newer ones, and cannot be listed. None if none has."""
        if not (pages := self.in_order()):
            return max((each.last_end for each in self.totals.values()), default=None)
        return pages[0].first_end if pages[0].number > 1 else None

    def parts(self, since: float, now: float) -> list[tuple[int, Iterator[Run]]]:
        """Return the runs of each page that reaches `since`, by number. The last part also has those not yet stored.

        The result is a snapshot, however slowly it is read. Every page but the last is full, and will not change.
        """
        unstored, pages = dict(self.journal.unstored), self.in_order()
        earlier, last = [page for page in pages[:-1] if page.last_end >= since], pages[-1] if pages else None

        def stored(page: Page | None) -> Iterator[Run]:
            return (run for run in (page.runs() if page else ()) if run.identity not in unstored)

        rest = chain(stored(last), self.backlog(), unstored.values(), self.journal.running(now))
        return [*((page.number, stored(page)) for page in earlier), (last.number if last else 1, rest)]

    def backlog(self, compressed: Iterable[Page] | None = None) -> Iterator[Run]:
        """Return the runs of the journal's backlog, or of a part of it, that are not stored. This is a snapshot."""
        backlog = list(self.journal.backlog if compressed is None else compressed)
        # Runs are stored in order, so those from before the oldest page are in the totals already.
        pages, since = self.in_order(), self.complete_since or 0
        return (run for part in backlog for run in _missing_from(pages, part) if run.end >= since)

    def recently_stored(self) -> Iterator[Run]:
        return stored_lately(self.in_order(), self.journal.unstored.values())

    def latest(self, pages: int = 2) -> Iterator[Run]:
        """Yield the ended runs of the newest pages and those not yet stored, oldest first."""
        unstored = dict(self.journal.unstored)
        for page in self.in_order()[-pages:]:
            yield from (run for run in page.runs() if run.identity not in unstored)
        yield from unstored.values()


def stored_since(pages: list[Page], since: float) -> Iterator[Run]:
    """Yield every stored run that ended at `since` or later, together with the older runs of the same pages."""
    return (run for page in pages if page.last_end >= since for run in page.runs())


def stored_lately(pages: list[Page], unstored: Collection[Run]) -> Iterator[Run]:
    """Yield the stored runs that ended recently enough to be among a journal's unstored ones."""
    if unstored:
        yield from stored_since(pages, min(run.end for run in unstored) - CLOCK_SLACK)


def _missing_from(pages: list[Page], part: Page) -> Iterator[Run]:
    first, last = part.first_end - CLOCK_SLACK, part.last_end + CLOCK_SLACK
    near = (page for page in pages if page.last_end >= first and page.first_end <= last)
    stored = {run.identity for page in near for run in page.runs()}
    return (run for run in part.runs() if run.identity not in stored)
