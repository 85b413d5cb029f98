"""This module renders the medians of the runs as Markdown tables and as a plot."""

import statistics
from html import escape

from benchmarks.subjects import FLOOR, KUEUE, OURS

Runs = dict[str, dict[str, list[dict[str, float]]]]  # By scenario and subject, the measurements of each run.
Medians = dict[str, dict[str, dict[str, float]]]  # By scenario, measurement and subject.

LABELS = {OURS: "Kueue for Python", KUEUE: "Kueue", FLOOR: "Floor"}
_COLOURS = {OURS: "#0072b2", KUEUE: "#e69f00", FLOOR: "#999999"}
_PLOTTED = (
    ("burst", "Jobs a second"),
    ("burst", "writes for each Job"),
    ("latency", "median latency (ms)"),
    ("backlog", "admissions a second"),
    ("backlog", "peak memory (MiB)"),
    ("backlog", "restart to first admission (s)"),
    ("backlog", "a page of 100 (ms)"),
    ("mixed", "wall time (s)"),
)
_PANEL_WIDTH, _PANEL_HEIGHT, _LONGEST_BAR, _ROW = 440, 105, 230, 20


def medians(runs: Runs) -> Medians:
    result: Medians = {}
    for scenario, subjects in runs.items():
        for subject, each in subjects.items():
            for measurement in dict.fromkeys(measurement for run in each for measurement in run):
                # A run that made no write of some kind does not list it.
                median = statistics.median(run.get(measurement, 0) for run in each)
                result.setdefault(scenario, {}).setdefault(measurement, {})[subject] = median
    return result


def markdown(runs: Runs) -> str:
    lines = []
    for scenario, measurements in medians(runs).items():
        subjects = list(runs[scenario])
        others = [subject for subject in subjects if subject != OURS] if OURS in subjects else []
        header = [scenario, *(LABELS[each] for each in subjects), *(f"Ours / {LABELS[each]}" for each in others)]
        rows = [header, ["---", *["---:"] * (len(header) - 1)]]
        for measurement, values in measurements.items():
            ratios = [values[OURS] / values[each] if OURS in values and values.get(each) else None for each in others]
            rows.append([measurement, *map(_number, [*map(values.get, subjects), *ratios])])
        lines += [*(f"| {' | '.join(row)} |" for row in rows), ""]
    return "\n".join(lines)


def svg(runs: Runs) -> str:
    found = medians(runs)
    shown = [(scenario, measurement) for scenario, measurement in _PLOTTED if measurement in found.get(scenario, {})]
    width, height = 2 * _PANEL_WIDTH, _PANEL_HEIGHT * max(1, (len(shown) + 1) // 2)
    panels = [
        f'<g transform="translate({index % 2 * _PANEL_WIDTH} {index // 2 * _PANEL_HEIGHT})">'
        f"{_panel(scenario, measurement, found[scenario][measurement])}</g>"
        for index, (scenario, measurement) in enumerate(shown)
    ]
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif"'
    background = f'<rect width="{width}" height="{height}" fill="white"/>'
    return "\n".join([f'{opening} font-size="12">', background, *panels, "</svg>", ""])


def _panel(scenario: str, measurement: str, values: dict[str, float]) -> str:
    better = "more" if measurement.endswith("a second") else "less"
    parts = [
        f'<text x="12" y="24" font-weight="bold">{escape(f"{scenario}: {measurement}, {better} is better")}</text>'
    ]
    for row, (subject, value) in enumerate(values.items()):
        top, length = 34 + row * _ROW, round(_LONGEST_BAR * value / (max(values.values()) or 1), 1)
        parts += [
            f'<text x="12" y="{top + 12}">{LABELS[subject]}</text>',
            f'<rect x="130" y="{top}" width="{length}" height="{_ROW - 4}" fill="{_COLOURS[subject]}"/>',
            f'<text x="{136 + length:.1f}" y="{top + 12}">{_number(value)}</text>',
        ]
    return "".join(parts)


def _number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.{0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2}f}"
