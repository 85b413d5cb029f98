from benchmarks import backfill


def compare(padding):
    return backfill.compare([backfill.seeded(0, 400, 128, padding)], backfill.CPUS)


def test_with_exact_limits_backfill_meets_both_targets_and_neither_other_strategy_does():
    results = compare(1)
    assert list(backfill.misses(results)) == []
    for other in backfill.STRATEGIES[:2]:
        assert list(backfill.misses(results | {"backfill": results[other]}))


def test_with_padded_limits_it_keeps_the_utilisation_and_a_shorter_mean_wait_for_large_jobs():
    """Only the head has a reservation, so the worst wait can be longer than StrictFIFO's, and is here."""
    strict, best_effort, backfilled = compare(5).values()
    assert backfilled.utilisation >= best_effort.utilisation - backfill.MOST_UTILISATION_LOST
    assert backfilled.large_mean <= strict.large_mean
