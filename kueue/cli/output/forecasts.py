"""This module formats the forecast of a Workload's start, for a table cell or as a sentence."""

import time

from kueue.cli.text import age
from kueue.objects.times import parse_time
from kueue.visibility.replies.what_if import WorkloadForecast

_NOTABLE_AGE = 5
_BASES = {"DeclaredMaximum": "declared maximum execution times", "SimilarJobs": "the run times of similar jobs"}
_UNKNOWN = {
    "NoRunTimes": "the jobs in its way declare no maximum execution time, and too few like them have finished",
    "NotByWaiting": "waiting alone will not start it",
    "TooFarBack": "it is further back than the forecast reaches",
    "TooNew": "it came after the last forecast",
    "BeingMade": "a forecast is being made. Ask again in a few seconds, or wait for it with --forecast",
}


def short_forecast(forecast: WorkloadForecast | None) -> str:
    """Return the expected wait with its range, such as `12m (8m-20m)`."""
    if forecast is None or forecast.unknown:
        return "unknown"
    return _wait(forecast, time.time())


def long_forecast(forecast: WorkloadForecast | None) -> str:
    forecast = forecast or WorkloadForecast(unknown="TooNew")
    if forecast.unknown:
        return f"Start: unknown; {forecast.message or _UNKNOWN.get(forecast.unknown, forecast.unknown)}."
    now, basis = time.time(), forecast.basis or []
    since = now - parse_time(forecast.made_at) if forecast.made_at else 0
    made = f" This was forecast {age(since)} ago." if since > _NOTABLE_AGE else ""
    bases = " and ".join(description for name, description in _BASES.items() if name in basis)
    sooner = " It may be sooner: some jobs in its way have no known run time." if "Unknown" in basis else ""
    when = _wait(forecast, now) if _is_due(forecast, now) else f"in {_wait(forecast, now)}"
    return f"Start: {when}{f', from {bases}' if bases else ''}.{sooner}{made}"


def _is_due(forecast: WorkloadForecast, now: float) -> bool:
    return forecast.expected is not None and parse_time(forecast.expected) - now < 1


def _wait(forecast: WorkloadForecast, now: float) -> str:
    times = (forecast.expected, forecast.earliest, forecast.latest)
    expected, earliest, latest = (age(parse_time(each) - now) if each else "?" for each in times)
    expected = "now" if _is_due(forecast, now) else expected
    return expected if earliest == latest else f"{expected} ({earliest}-{latest})"
