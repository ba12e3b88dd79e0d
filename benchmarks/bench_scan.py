"""A scan of a .bed file by blocks: its memory, how its cost grows, and PLINK 1.07's --hap-logistic on a part of it.

The total is of a whole process, from start-up to the last line printed. Finding the blocks is also timed alone, and all
the rest counts as analysing them. A method's name as the argument replaces haplotype_glm, the nearest to PLINK's.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from bed_reader import to_bed

PEOPLE, SNPS, PART = 5_000, 50_000, 200
SNPS_PER_CHROMOSOME, MEAN_GAP, MISSING_RATE = 12_500, 3_000, 0.005


def write_bed(stem: Path, snps: int) -> None:
    """Runs of 2 to 12 SNPs on a tree of up to 7 haplotypes. A shorter file is the start of a longer one."""
    rng = np.random.default_rng(1)
    status = rng.integers(1, 3, PEOPLE)
    copies, positions, done = np.empty((snps + 12, PEOPLE), np.int8), np.empty(snps + 12, np.int64), 0
    while done < snps:
        size, kinds = rng.integers(2, 13), rng.integers(3, 8)
        below = np.eye(kinds, dtype=np.int8)  # [branch, haplotype]
        for child in range(kinds - 1, 0, -1):
            below[rng.integers(child)] |= below[child]
        drawn = rng.choice(kinds, (2, PEOPLE), p=rng.dirichlet([2.0] * kinds))
        alleles = below[rng.integers(1, kinds, size)][:, drawn] ^ (rng.random((size, 2, PEOPLE)) < 0.001)
        copies[done : done + size] = np.where(rng.random((size, PEOPLE)) < MISSING_RATE, -127, alleles.sum(axis=1))
        positions[done : done + size] = 1 + rng.exponential(MEAN_GAP, size)
        done += size
    properties = {
        "iid": np.arange(1, PEOPLE + 1).astype(str),
        "sex": np.ones(PEOPLE, int),
        "pheno": status.astype(str),
        "sid": [f"rs{number}" for number in range(snps)],
        "chromosome": (1 + np.arange(snps) // SNPS_PER_CHROMOSOME).astype(str),
        "bp_position": positions[:snps].cumsum(),
        "allele_1": ["A"] * snps,
        "allele_2": ["G"] * snps,
    }
    to_bed(stem.with_suffix(".bed"), copies[:snps].T, properties)


def measure(command: list[str], output: Path) -> tuple[float, float]:
    """CPU seconds and peak memory in GB."""
    with output.open("w") as file, subprocess.Popen(command, stdout=file, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"This failed: {' '.join(command)}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def scan(stem: Path, method: str) -> tuple[float, float, list[list[str]]]:
    """With each region's SNPs."""
    output = stem.with_suffix(".json")
    command = [sys.executable, "-m", "haplopower", "analyze", f"{stem}.bed", "--method", method, "--blocks", "--json"]
    seconds, memory = measure(command, output)
    with output.open() as lines:
        return (
            seconds,
            memory,
            [[snp["snp"] for snp in json.loads(line[1:])["snp_quality"]] for line in lines if line[0] != "]"],
        )


def print_finding_time(stem: Path) -> None:
    """CPU seconds to read every SNP and find the blocks."""
    from haplopower.analysis.regions import block_regions
    from haplopower.files.plink import read_bed
    from haplopower.study.listener import Listener

    genotypes = read_bed(stem.with_suffix(".bed"))
    started = time.process_time()
    block_regions(genotypes, np.arange(PEOPLE), Listener())
    print(time.process_time() - started)


def plink_costs(program: str, stem: Path, regions: list[list[str]]) -> tuple[float, float]:
    """CPU seconds for a region: to test it when it is given, and to find it."""
    listed, output = stem.with_suffix(".hlist"), stem.with_suffix(".out")
    listed.write_text("".join(f"* {' '.join(snps)}\n" for snps in regions))
    command = [program, "--noweb", "--bfile", str(stem), "--out", str(stem)]
    testing = measure([*command, "--hap", str(listed), "--hap-logistic"], output)[0] / len(regions)
    finding = measure([*command, "--blocks"], output)[0] / len(stem.with_suffix(".blocks").read_text().splitlines())
    return testing, finding


def main(folder: Path, method: str) -> None:
    if not (program := shutil.which("plink1") or shutil.which("p-link")):
        sys.exit("PLINK 1.07 is missing. On Debian: apt-get install plink")
    part = folder / "part"
    write_bed(part, PART)
    regions = scan(part, method)[2]  # compiles
    for snps in (SNPS // 4, SNPS // 2, SNPS):
        # In a process of its own, since a child's peak memory starts from its parent's.
        subprocess.run([sys.executable, __file__, "--write", str(folder / "whole"), str(snps)], check=True)
        seconds, memory, found = scan(folder / "whole", method)
        own_finding = float(subprocess.check_output([sys.executable, __file__, "--find", str(folder / "whole")]))
        whole, own_finding = seconds / len(found), own_finding / len(found)
        print(
            f"{method}, {PEOPLE:,} people, {snps:,} SNPs, {len(found):,} blocks: {seconds:.0f} s, {memory:.2f} GB; "
            f"a block takes {own_finding * 1e3:.1f} ms to find and {(whole - own_finding) * 1e3:.1f} ms to analyse",
            flush=True,
        )
    testing, finding = plink_costs(program, part, regions)
    for work, cost, ours in (
        ("--blocks", finding, own_finding),
        ("--hap-logistic", testing, whole - own_finding),
        ("--blocks and --hap-logistic", finding + testing, whole),
    ):
        print(f"PLINK 1.07 {work}, {len(regions)} blocks: {cost * 1e3:,.1f} ms a block, {cost / ours:.1f} times ours")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--write"]:
        write_bed(Path(sys.argv[2]), int(sys.argv[3]))
    elif sys.argv[1:2] == ["--find"]:
        print_finding_time(Path(sys.argv[2]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch), sys.argv[1] if len(sys.argv) > 1 else "haplotype_glm")
