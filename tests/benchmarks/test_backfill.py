"""These tests compare backfill with the other queueing strategies on a short history, on a virtual clock."""

from benchmarks import backfill


def compare(padding):
    return backfill.compare([backfill.seeded(0, 400, 128, padding)], backfill.CPUS)


def test_with_exact_limits_backfill_meets_both_targets_and_neither_other_strategy_does():
    results = compare(1)
    assert list(backfill.misses(results)) == []
    for other in backfill.STRATEGIES[:2]:
        assert list(backfill.misses(results | {"backfill": results[other]}))


def test_with_padded_limits_it_still_beats_strict_order_on_utilisation_and_mean_waits():
    """The targets are no guarantee with such limits, and this short history misses both."""
    strict, _, backfilled = compare(5).values()
    assert backfilled.utilisation > strict.utilisation + 0.05
    assert backfilled.large_mean < strict.large_mean
    assert backfilled.small_mean < strict.small_mean
