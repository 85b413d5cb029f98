"""This module replays seeds from the command line: python -m tests.simulation FIRST [LAST]."""

import gc
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

import click

from tests.simulation.world import play


def summary(seed):
    began, outcome = time.process_time(), play(seed)
    return outcome.violations, outcome.tally, outcome.digest(), time.process_time() - began


@click.command()
@click.argument("first", type=click.IntRange(0))
@click.argument("last", type=click.IntRange(0), required=False)
@click.option("--jobs", type=click.IntRange(1), default=1, help="Processes to use.")
@click.option("--trace", is_flag=True, help="Print each change and each fault.")
@click.option("--digests", is_flag=True, help="Print a hash of each seed's trace.")
def main(first, last, jobs, trace, digests):
    """Play the seeds from FIRST to LAST, both included. The exit status is 1 if one breaks an invariant."""
    seeds = range(first, (first if last is None else last) + 1)
    if not seeds:
        raise click.UsageError("LAST is less than FIRST.")
    tally, failed, seconds = Counter(), 0, 0.0
    gc.freeze()
    gc.set_threshold(200_000)
    with ProcessPoolExecutor(jobs) as pool:
        results = pool.map(summary, seeds, chunksize=20) if jobs > 1 else map(summary, seeds)
        for seed, (violations, counts, digest, took) in zip(seeds, results, strict=True):
            lines = [*(play(seed).trace() if trace else ()), *[digest] * digests, *violations]
            click.echo("".join(f"seed {seed}: {line}\n" for line in lines), nl=False)
            tally, failed, seconds = tally + counts, failed + bool(violations), seconds + took
    click.echo(", ".join(f"{name} {count}" for name, count in sorted(tally.items())))
    click.echo(f"{failed} of {len(seeds)} seeds failed, at {1000 * seconds / len(seeds):.0f} ms of CPU each", err=True)
    raise click.exceptions.Exit(bool(failed))


if __name__ == "__main__":
    main()
