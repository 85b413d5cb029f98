import asyncio
import io
import json
import subprocess
import sys
import tarfile

import pytest

from kueue.sandbox import programs
from kueue.sandbox.errors import SandboxError


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return programs.cache_folder()


@pytest.fixture
def empty_channel(tmp_path):
    return (tmp_path / "no-channel").as_uri()


async def test_a_program_is_the_pinned_version():
    process = await asyncio.create_subprocess_exec(await programs.program("etcd"), "--version", stdout=-1)
    assert f"etcd Version: {programs.PROGRAMS['etcd'].version}".encode() in (await process.communicate())[0]


async def test_a_program_in_the_cache_needs_no_channel(monkeypatch, empty_channel):
    path = await programs.program("kubectl")
    monkeypatch.setattr(programs, "CHANNEL", empty_channel)
    assert await programs.program("kubectl") == path


async def test_a_failed_fetch_names_the_package_and_is_tried_again(monkeypatch, empty_cache, empty_channel):
    monkeypatch.setattr(programs, "CHANNEL", empty_channel)
    for _ in range(2):
        with pytest.raises(SandboxError, match=r"cannot fetch etcd 3\.4\.16 from file:"):
            await programs.program("etcd")


def channel_with_etcd(folder):
    record = {"name": "etcd", "version": "3.4.16", "build": "0", "build_number": 0, "depends": [], "subdir": "noarch"}
    paths = {"paths_version": 1, "paths": [{"_path": "bin/etcd", "path_type": "hardlink"}]}
    files = {"bin/etcd": "fetched", "info/index.json": json.dumps(record), "info/paths.json": json.dumps(paths)}
    (folder / "noarch").mkdir(parents=True)
    (folder / "noarch" / "repodata.json").write_text(json.dumps({"packages": {"etcd-3.4.16-0.tar.bz2": record}}))
    with tarfile.open(folder / "noarch" / "etcd-3.4.16-0.tar.bz2", "w:bz2") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return folder.as_uri()


def test_a_first_fetch_leaves_none_of_rattlers_threads_to_crash_the_exit(tmp_path, empty_cache):
    script = f"""
import asyncio, sys
from kueue.sandbox import programs
programs.CHANNEL = {channel_with_etcd(tmp_path / "channel")!r}
print(asyncio.run(programs.program("etcd")).read_text(), "rattler" in sys.modules)
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (run.returncode, run.stdout) == (0, "fetched False\n"), run.stderr


async def test_concurrent_runs_fetch_once_and_drop_what_an_interrupted_one_left(monkeypatch, empty_cache):
    prefix = empty_cache / "etcd-3.4.16"
    (prefix / "half-unpacked").mkdir(parents=True)
    fetches = []

    async def slow_fetch(wanted, prefix):
        fetches.append(wanted.package)
        await asyncio.sleep(0.05)
        (prefix / "bin").mkdir(parents=True)

    monkeypatch.setattr(programs, "_fetch", slow_fetch)
    assert set(await asyncio.gather(*(programs.program("etcd") for _ in range(3)))) == {prefix / "bin" / "etcd"}
    assert fetches == ["etcd"]
    assert not (prefix / "half-unpacked").exists()
