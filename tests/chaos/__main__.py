"""This command injects real faults into a control plane of its own. It exits with 0 only if every invariant held."""

import asyncio
import logging
import random
import shutil
import signal
import statistics
import time
from pathlib import Path

import click

from tests.chaos.faults import inject, schedule
from tests.chaos.outage import outage
from tests.chaos.soak import GAUGED_MANAGER, soak
from tests.chaos.world import new_world, short_lease

FAULTS_BETWEEN_RESTS = 40
FAILOVER_SLACK_SECONDS = 2
_BEGAN = time.monotonic()


def say(text):
    click.echo(f"{time.monotonic() - _BEGAN:6.0f} s  {text}")


def run(play, overrides, **options):
    folder = Path("build/chaos", click.get_current_context().info_name).absolute()
    shutil.rmtree(folder, ignore_errors=True)
    say(f"the logs are in {folder}")

    async def in_world():
        async with new_world(folder, overrides, **options) as world:
            await play(world)
            stream, auditor = world.stream, world.auditor
            say(
                f"No violation. {len(stream.completed)} Jobs completed and {len(stream.excused)} were deleted; "
                f"{auditor.admissions} admissions and {auditor.evictions} evictions; "
                f"{len(stream.preempted)} Jobs were preempted."
            )

    asyncio.run(in_world())


@click.group(help=__doc__)
def main():
    logging.disable(logging.ERROR)  # The harness's own watches break too.


@main.command()
@click.option("--count", type=click.IntRange(0), default=200, show_default=True)
@click.option("--seed", default=1, show_default=True)
@click.option("--lease", type=click.IntRange(2), default=8, show_default=True, help="In seconds.")
@click.option("--outage", "down", type=click.IntRange(0), default=120, show_default=True, help="In seconds.")
def faults(count, seed, lease, down):
    """A seeded schedule of faults under a stream of Jobs, and then an outage of every replica."""

    async def play(world):
        for number, fault in enumerate(schedule(count, random.Random(seed)), 1):
            world.stream.flowing.set()
            say(f"{number:3} {fault.__name__}: {await inject(world, fault)}")
            world.check_replicas()
            if number % FAULTS_BETWEEN_RESTS == 0 or number == count:
                await world.preempts_again()
                await world.restart_at_rest()
                say(f"at rest, all holds after {len(world.stream.completed)} Jobs")
        if down:
            say(f"outage: {await outage(world, down)} rounds of unqueued work went through, and no queued Job started")
            await world.come_to_rest()

    run(play, short_lease(lease), seed=seed)


@main.command("soak")
@click.option("--minutes", type=click.FloatRange(0, min_open=True), default=30, show_default=True)
def soak_command(minutes):
    """One manager under a steady load. It fails if its memory grows."""
    # A stall of the machine must not cost the Lease, and with it the process.
    options = {"replicas": 1, "executable": GAUGED_MANAGER, "interval": 0.4, "longest_job": 1}
    run(lambda world: soak(world, 60 * minutes, say), short_lease(60), **options)


@main.command()
@click.option("--rounds", type=click.IntRange(1), default=3, show_default=True)
@click.option("--retry-period", type=click.IntRange(1, 8), default=2, show_default=True, help="In seconds.")
def failover(rounds, retry_period):
    """The time until a standby holds the default Lease of 15 s. It needs a quiet machine."""

    async def play(world):
        world.stream.flowing.set()
        for what, how, lease in (("a clean stop", signal.SIGTERM, 0), ("a crash", signal.SIGKILL, 15)):
            times = [await world.hand_over(how) for _ in range(rounds)]
            say(f"after {what}: median {statistics.median(times):.2f} s, longest {max(times):.2f} s")
            assert max(times) <= lease + FAILOVER_SLACK_SECONDS
        await world.come_to_rest()

    run(play, {"leaderElection": {"retryPeriod": f"{retry_period}s"}})


if __name__ == "__main__":
    main()
