"""Other programs, made to fit our simulated data sets."""

import csv
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from common import process_cost

Answers = dict[str, float]
Fit = Callable[[list[Path]], tuple[float, list[Answers]]]  # CPU seconds for all the files, and answers for each


@dataclass(frozen=True)
class RPeer:
    name: str
    packages: tuple[str, ...]
    environment: str = ""  # micromamba's, for packages that Debian lacks
    suffix = ".csv"

    @property
    def rscript(self) -> list[str]:
        return ["micromamba", "run", "--name", self.environment, "Rscript"] if self.environment else ["Rscript"]

    def missing(self) -> str | None:
        """The command that installs it, unless it is here."""
        found = [*self.rscript, "-e", "; ".join(f'find.package("{name}")' for name in ("stats", *self.packages))]
        if shutil.which(found[0]) and not subprocess.run(found, capture_output=True).returncode:
            return None
        if self.environment:
            packages = " ".join(f"r-{package.lower()}" for package in self.packages)
            return f"micromamba create -n {self.environment} -c conda-forge {packages}"
        return "apt-get install r-base-core" + "".join(f" r-cran-{package}" for package in self.packages)

    @contextmanager
    def open(self) -> Iterator[Fit]:
        """One process serves every round, so that R's start-up is not timed."""
        command = [*self.rscript, str(Path(__file__).parent / "peers.R"), self.name, *self.packages]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

            def fit(files: list[Path]) -> tuple[float, list[Answers]]:
                print(*files, sep="\t", file=process.stdin, flush=True)
                seconds, *lines = (process.stdout.readline() for _ in range(1 + len(files)))
                if not seconds:
                    raise RuntimeError(f"{self.name} stopped; its message is above.")
                pairs = ([item.split("=") for item in line.split()] for line in lines)
                return float(seconds), [{k: float(v.replace("NA", "nan")) for k, v in own} for own in pairs]

            yield fit


class Plink:
    """It fits one data set a process, so its start-up and reading are timed."""

    name, suffix = "PLINK 1.07", ".bed"
    program = shutil.which("plink1") or shutil.which("p-link")

    def missing(self) -> str | None:
        return None if self.program else "apt-get install plink"

    @contextmanager
    def open(self) -> Iterator[Fit]:
        def fit(files: list[Path]) -> tuple[float, list[Answers]]:
            seconds, answers = zip(*(self._fit(file.with_suffix("")) for file in files), strict=True)
            return sum(seconds), list(answers)

        yield fit

    def _fit(self, stem: Path) -> tuple[float, Answers]:
        _, *people = csv.reader(stem.with_suffix(".simulated.csv").read_text().splitlines())
        stem.with_suffix(".cov").write_text("".join(f"{who} {who} {' '.join(z)}\n" for who, _, *z in people))
        snps = [line.split()[1] for line in stem.with_suffix(".bim").read_text().splitlines()]
        command = [self.program, "--noweb", "--allow-no-sex", "--bfile", stem, "--covar", f"{stem}.cov", "--out", stem]
        seconds = process_cost([*command, "--hap-snps", ",".join(snps), "--hap-logistic"], stderr=subprocess.DEVNULL)
        header, *rows = map(str.split, stem.with_suffix(".assoc.hap.logistic").read_text().splitlines())
        return seconds, {f"{row[header.index('HAPLOTYPE')]}.frequency": float(row[header.index("F")]) for row in rows}


Peer = RPeer | Plink
HAPLO_GLM, HAPLO_SCORE, HAPLO_EM = (RPeer(f"haplo.{name}", ("haplo.stats",)) for name in ("glm", "score", "em"))
LAVAAN, NLME, LME4 = (RPeer(name, (name,)) for name in ("lavaan", "nlme", "lme4"))
SKAT, BURDEN, SKAT_O = (RPeer(name, ("SKAT",), "skat") for name in ("SKAT", "SKAT, burden", "SKAT-O"))
COXPH, COXPH_FIT = (RPeer(name, ("survival",)) for name in ("coxph", "coxph.fit"))
RPART_DEAL, GLM, PLINK = RPeer("rpart + deal", ("rpart", "deal")), RPeer("glm", ()), Plink()
