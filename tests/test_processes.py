"""What takes real processes: signals, a full disk, a Dask cluster and the compile cache."""

import os
import random
import resource
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import distributed
import pytest

import haplopower
from commands import command

PACKAGE = Path(haplopower.__file__).parent
STUDY = """
replicates = 4000
[population]
allele_frequencies = [0.7, 0.7]
[trait]
model = "btn"
risk_haplotype = "11"
additive = 0.3
case_proportion = 0.5
covariate_effects = [1.0]
[grid]
n = [300, 320, 340, 360, 380, 400]
[[method]]
name = "single_snp"
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    path = tmp_path_factory.mktemp("plain") / "study.toml"
    path.write_text(STUDY)
    haplopower.run(path, path.parent / "out", report=False)
    return path


def same_as_plain(study, folder):
    return (folder / "summary.csv").read_bytes() == (study.parent / "out/summary.csv").read_bytes()


@contextmanager
def started(module, *arguments, **options):
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options
    with subprocess.Popen([sys.executable, "-m", module, *map(str, arguments)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def stored(folder):
    return len(list(folder.glob("replicates/*.parquet")))


def test_a_run_that_is_killed_or_fills_the_disk_ends_as_a_plain_one(study, tmp_path):
    arguments, moments = ("run", study, "--out", tmp_path, "--no-report"), random.Random(1)

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    with started("haplopower", *arguments, preexec_fn=small_disk, stderr=subprocess.PIPE) as process:
        assert b"Nothing that was stored is lost" in process.stderr.read() and process.wait() == 1
    for stop in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT):
        before = stored(tmp_path)
        with started("haplopower", *arguments, "--jobs", 1, stderr=subprocess.PIPE) as process:
            wait_for(lambda before=before: stored(tmp_path) > before)
            time.sleep(moments.uniform(0, 0.1))
            process.send_signal(stop)
            assert b"Traceback" not in process.stderr.read() and process.wait() != 0
    assert command(*arguments)[0] == 0 and same_as_plain(study, tmp_path)


def test_a_cluster_survives_a_lost_worker_and_refuses_another_version(study, tmp_path):
    contact = tmp_path / "scheduler.json"
    local = ("--host", "127.0.0.1", "--scheduler-file", contact, "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    with ExitStack() as stack:
        stack.enter_context(started("dask", "scheduler", "--port", 0, *local))
        client = stack.enter_context(distributed.Client(scheduler_file=contact, timeout=120))

        def worker(**options):
            return stack.enter_context(started("dask", "worker", "--nthreads", 1, "--no-nanny", *local, **options))

        workers, folder = [worker(), worker()], tmp_path / "out"
        client.wait_for_workers(2, timeout=120)
        arguments = ("run", study, "--no-report", "--scheduler", client.scheduler.address, "--out")
        with started("haplopower", *arguments, folder) as process:
            wait_for(lambda: stored(folder) > 1)
            workers[0].kill()
            assert process.wait(180) == 0 and same_as_plain(study, folder)

        question = {"study": study, "key": "additive", "replicates": 200}
        remote = haplopower.solve(**question, out=tmp_path / "remote", scheduler=client.scheduler.address)
        assert remote == haplopower.solve(**question, out=tmp_path / "local")

        other = shutil.copytree(PACKAGE, tmp_path / "other/haplopower")
        (other / "errors.py").write_text((other / "errors.py").read_text() + "# changed\n")
        worker(env=os.environ | {"PYTHONPATH": str(other.parent)})
        client.wait_for_workers(2, timeout=120)
        status, _, err = command(*arguments, tmp_path / "refused")
        assert status == 2 and "another version of haplopower" in err and not (tmp_path / "refused").exists()


def test_a_scheduler_that_has_gone_is_named(study, tmp_path, monkeypatch):
    monkeypatch.setattr("haplopower.study.workers._SECONDS_TO_CONNECT", 0.5)
    with socket.socket() as own:  # bound and not listening, so nothing else can answer there
        own.bind(("127.0.0.1", 0))
        status, _, err = command(
            "run", study, "--out", tmp_path, "--scheduler", f"tcp://127.0.0.1:{own.getsockname()[1]}"
        )
    assert status == 2 and "no Dask scheduler answers" in err


def test_the_run_that_compiles_agrees_to_the_bit_with_one_that_loads_the_cache(study, tmp_path):
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}}
    with started("haplopower", "run", study, "--out", tmp_path / "out", "--no-report", **options) as process:
        assert process.wait() == 0
    with started("haplopower", "run", study, "--out", tmp_path / "warm", "--no-report", **options) as process:
        assert process.wait() == 0
    assert same_as_plain(study, tmp_path / "out") and same_as_plain(study, tmp_path / "warm")


def test_compiled_code_is_never_stale_and_needs_no_cache_folder(tmp_path):
    package = tmp_path / "haplopower"
    shutil.copytree(PACKAGE, package, ignore=shutil.ignore_patterns("__pycache__"))
    decorated = "from haplopower.numerics.jit import kernel\n{}\n@kernel\ndef {}():\n    return {}\n"
    (package / "outer.py").write_text(decorated.format("from haplopower.inner import inner", "outer", "inner()"))

    def results(value, cache, processes=1):
        (package / "inner.py").write_text(decorated.format("", "inner", value))
        code = "from haplopower.outer import outer; print(outer(), sum(outer.stats.cache_hits.values()))"
        options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(cache)}, "cwd": tmp_path, "stdout": subprocess.PIPE}
        running = [subprocess.Popen([sys.executable, "-B", "-c", code], **options) for _ in range(processes)]
        return [tuple(map(int, process.communicate()[0].split())) for process in running]

    assert [value for value, _ in results(1, tmp_path / "cache", processes=3)] == [1, 1, 1]
    assert results(1, tmp_path / "cache") == [(1, 1)]
    assert results(2, tmp_path / "cache") == [(2, 0)]
    assert results(2, package / "outer.py" / "unwritable") == [(2, 0)]
    assert not list(package.rglob("*.nbi"))
