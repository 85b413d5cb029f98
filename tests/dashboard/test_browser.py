"""The dashboard in a real browser. KUEUE_SCREENSHOTS names a folder in which to save each page, light and dark."""

import asyncio
import contextlib
import os
import re
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest
from playwright.async_api import async_playwright, expect

from kueue.api.names import BUDGET, DRAIN_BY, MAX_EXEC_TIME
from kueue.kube.auth.rest_config import Overrides
from kueue.kube.client.rest import Client
from kueue.objects.builtin import JOBS
from kueue.objects.times import format_time
from tests.support import builders as b
from tests.support.live.cli import Shell
from tests.support.queueing import is_running

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
POLICIES = {"vision": {BUDGET: "cpu=2000"}, "reports": {DRAIN_BY: format_time(time.time() + 86400)}}
TREE = ("company", "reports", "research", "speech", "vision")
WAITING = 52
MARKUP = "<img src=x onerror=alert(1)>"

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
async def browser():
    async with async_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield await playwright.chromium.launch(executable_path=CHROMIUM, args=[only_loopback, "--no-proxy-server"])


@contextlib.asynccontextmanager
async def opened(browser, shell):
    """The page of a running `dashboard` command. A script error, or anything that the page's policy blocks, fails."""
    command = (sys.executable, "-m", "kueue", "dashboard", "--no-open")
    process = await asyncio.create_subprocess_exec(*command, env=shell.environment, stdout=asyncio.subprocess.PIPE)
    try:
        page, faults = await browser.new_page(viewport={"width": 1280, "height": 760}, locale="en-GB"), []
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        await page.goto((await process.stdout.readline()).decode().strip())
        yield page
        assert not faults
        process.send_signal(signal.SIGINT)
        await expect(page.get_by_role("alert").first).to_contain_text(re.compile("is not running|Open the whole"))
        await page.close()
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
        await process.wait()


async def screenshots(page, name):
    for scheme in ("light", "dark") if (folder := os.environ.get("KUEUE_SCREENSHOTS")) else ():
        await page.emulate_media(color_scheme=scheme)
        await page.screenshot(path=Path(folder, f"{name}-{scheme}.png"), full_page=True)


async def submit(cluster, user, job):
    job["metadata"]["labels"][MAX_EXEC_TIME] = "3600"
    job["metadata"]["namespace"] = cluster.namespace
    acting = Overrides(as_user=user, as_groups=("system:masters",))
    async with await Client.connect(cluster.kubeconfig, overrides=acting) as client:
        return await client.create(JOBS, job)


async def busy_lab(cluster):
    """Vision borrows, loses a job to speech, and has more waiting."""
    quota = {"standard": {"cpu": 4, "memory": "16Gi"}}
    sharing = {"cohortName": "research", "preemption": {"reclaimWithinCohort": "Any"}}
    await cluster.create(b.flavor("standard"), b.cohort("company"), b.cohort("research", parentName="company"))
    for team, spec in (("vision", sharing), ("speech", sharing), ("reports", {"cohortName": "company"})):
        own = {"standard": {"cpu": 1, "memory": "8Gi"}} if team == "reports" else quota
        queue = b.annotated(b.cluster_queue(team, own, **spec), POLICIES.get(team, {}))
        await cluster.create(queue, b.local_queue(team, team))
    for user, name, team, cpu in (
        ("ada", "detect", "vision", 3),
        ("ada", "segment", "vision", 2),
        ("grace", "caption", "vision", 3),
        ("alan", "transcribe", "speech", 3),
        ("alan", "weekly", "reports", 1),
    ):
        job = await submit(cluster, user, b.job(name, team, requests={"cpu": cpu, "memory": "4Gi"}))
        await cluster.until(job, is_running)


async def test_an_administrator_goes_from_the_tree_to_a_queue_to_a_job(cluster, browser):
    await busy_lab(cluster)
    await submit(cluster, MARKUP, b.job("huge", "vision", cpu=99))
    async with opened(browser, await Shell.of_administrator(cluster)) as page:
        await expect(page.locator(".node")).to_have_text([re.compile(f"^{name}") for name in TREE])
        await expect(page.locator("tr", has=page.locator(".node", has_text="vision"))).to_contain_text(
            "5 of 4 · 1 borrowed"
        )
        await expect(page.locator(".events tr", has_text="Preempted").first).to_contain_text("Job/caption")
        await expect(page.locator("tr", has_text="clusterqueue/vision")).to_contain_text("2000.00 a month")
        await expect(page.locator("tr", has=page.locator(".node", has_text="reports"))).to_contain_text("drain")
        assert "token" not in page.url
        await screenshots(page, "overview")

        await page.get_by_role("link", name="vision", exact=True).click()
        caption, huge = (page.locator("tr", has_text=name) for name in ("Job/caption", "Job/huge"))
        await expect(caption.locator(".start")).to_have_text(re.compile("^[456][0-9]m"))
        await expect(caption).to_contain_text("3 cpu short in standard")
        await expect(huge).to_contain_text(MARKUP)
        await expect(huge).to_contain_text("never")
        assert await page.locator("main img").count() == 0
        await screenshots(page, "queue")

        await caption.get_by_role("link").click()
        for words in ("It was preempted at", "grace", "Start: in", "(3 borrowed)", "QuotaReserved"):
            await expect(page.locator("main")).to_contain_text(words)
        await screenshots(page, "job")
        await cluster.delete(b.job("transcribe"))
        await expect(page.locator("h1")).to_have_text("Job/caption admitted")


async def test_a_batch_user_pages_through_their_own_queue_and_gets_only_a_page_of_it(cluster, browser):
    queue = await cluster.queue(cpu=1)
    work = (b.workload(f"w{number}", maximumExecutionTimeSeconds=7200) for number in range(WAITING + 1))
    await asyncio.gather(*map(cluster.create, work))
    async with opened(browser, await Shell.of_user(cluster, "ada", "kueue-batch-user-role")) as page:
        sizes = []
        page.on("response", lambda response: sizes.append(int(response.headers["content-length"])))
        await page.get_by_role("link", name=f"{cluster.namespace}/main").click()
        await expect(page.get_by_role("heading", name=f"{WAITING:,} waiting")).to_be_visible()
        await expect(page.locator("tbody tr")).to_have_count(25)
        await expect(page.locator(".start").last).to_have_text(re.compile("^[0-9]"))
        assert await page.locator("*").count() < 500
        await screenshots(page, "long-queue")
        await page.get_by_role("link", name="Last", exact=True).click()
        await expect(page.locator("tbody td:first-child")).to_have_text([f"{WAITING - 1:,}", f"{WAITING:,}"])
        await page.locator("tbody a").last.click()
        await expect(page.locator("main")).to_contain_text(f"It is number {WAITING:,} of {WAITING:,}")
        await expect(page.locator(".start")).to_contain_text("Start:")
        await screenshots(page, "last-job")
        assert max(sizes) < 16_000
        for name, complaint in ((queue["metadata"]["name"], "forbidden"), ("../secrets", "not the name of an object")):
            await page.goto(f"{page.url.partition('#')[0]}#/queue?name={name}")
            await expect(page.locator("main")).to_contain_text(complaint)
