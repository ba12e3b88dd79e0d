"""Timing whole replicates, ours and a peer's, in CPU time."""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import haplopower

ROUNDS = 5


def our_cost(study: dict[str, Any], replicates: int) -> float:
    """CPU seconds for one replicate as a user gets it: simulated, fitted, stored and summarised."""
    with tempfile.TemporaryDirectory() as folder:
        started = time.process_time()
        haplopower.run(study | {"check_null": False}, folder, replicates=replicates, jobs=1, report=False)
        return (time.process_time() - started) / replicates


def require_r(*packages: str) -> None:
    for package in packages:
        command = ["Rscript", "-e", f"library({package})"]
        if not shutil.which("Rscript") or subprocess.run(command, capture_output=True).returncode:
            sys.exit(f"R's {package} is missing. On Debian: apt-get install r-cran-{package.lower()}")


def run_r(script: str, *arguments: object) -> str:
    """What a script in benchmarks/peers prints."""
    command = ["Rscript", str(Path(__file__).parent / "peers" / script), *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def compare(work: str, ours: Callable[[], float], peer: str, theirs: Callable[[], float]) -> None:
    """Time the two in turn, so that both meet the same noise, and print the medians with the ratio's range."""
    ours()  # compiles
    rounds = [(ours(), theirs()) for _ in range(ROUNDS)]
    own, other = (statistics.median(costs) for costs in zip(*rounds, strict=True))
    ratios = [b / a for a, b in rounds]
    print(
        f"{work}: {own * 1e6:,.1f} µs; {peer}: {other * 1e3:,.1f} ms; "
        f"{statistics.median(ratios):,.0f} times cheaper ({min(ratios):,.0f} to {max(ratios):,.0f})"
    )
