"""Measurements that need a process of their own. Each prints its result as a line of JSON."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from typing import Any

import designs
import haplopower
from common import our_cost, run


def start(name: str, *arguments: int, **keys: Any) -> subprocess.Popen[str]:
    command = [sys.executable, __file__, name, *map(str, arguments)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **keys)


def result(name: str, *arguments: int, **keys: Any) -> Any:
    with start(name, *arguments, **keys) as process:
        output, _ = process.communicate()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return json.loads(output)


def _reply(value: object) -> None:
    print(json.dumps(value), flush=True)


def serve() -> None:
    """For each line of replicates and jobs, a run's seconds on the clock."""
    our_cost(designs.two_snps(), 2)
    for line in sys.stdin:
        with tempfile.TemporaryDirectory() as folder:
            began = time.perf_counter()
            run(designs.two_snps(), folder, *map(int, line.split()))
            seconds = time.perf_counter() - began
        _reply(seconds)


def memory(replicates: int) -> None:
    """CPU seconds and peak GB. On Linux the peak is the process's own; ru_maxrss would start from its parent's."""
    seconds = replicates * our_cost(designs.two_snps(30, 0), replicates)
    if sys.platform == "linux":
        with open("/proc/self/status") as lines:
            peak = next(1024 * int(line.split()[1]) for line in lines if line.startswith("VmHWM"))
    else:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    _reply([seconds, peak / 1e9])


def demo() -> None:
    """The CPU seconds of the demo when all is imported and loaded, and what its first run compiled and said."""
    from numba.core import event

    from haplopower.study.listener import Listener

    said: list[str] = []

    class Hearer(Listener):
        def say(self, message: str) -> None:
            said.append(message)

    with event.install_recorder("numba:compile") as recorder, tempfile.TemporaryDirectory() as folder:
        haplopower.run("demo", folder, replicates=2, jobs=1, listener=Hearer())
    first = time.process_time()
    compiled = sorted({own.data["dispatcher"].py_func.__module__ for _, own in recorder.buffer})
    with tempfile.TemporaryDirectory() as folder:
        haplopower.run("demo", folder, jobs=1)
    _reply({"first": first, "work": time.process_time() - first, "compiled": compiled, "said": said})


if __name__ == "__main__":
    {"serve": serve, "memory": memory, "demo": demo}[sys.argv[1]](*map(int, sys.argv[2:]))
