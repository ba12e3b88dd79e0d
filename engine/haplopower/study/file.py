"""Finding and reading study files."""

import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from haplopower.errors import InputError, suggestion
from haplopower.numerics.special import Z_95
from haplopower.settings import OneOrMore, Proportion, Settings, Whole

StudyLike = str | PathLike[str] | Mapping[str, Any]

_PACKAGE = Path(__file__).parent.parent
# A wheel carries the studies inside the package; a checkout has them at its top.
BUNDLED = _PACKAGE / "studies" if (_PACKAGE / "studies").is_dir() else _PACKAGE.parent.parent / "studies"


class TopLevel(Settings):
    title: str = ""
    seed: Whole = Field(1, ge=0)
    replicates: Whole | None = Field(None, ge=1, le=100_000_000, description="data sets for each scenario")
    precision: float | None = Field(None, ge=1e-4, lt=0.5, description="the half-width wanted for each power")
    alpha: Annotated[list[Proportion], OneOrMore] = Field([0.05], min_length=1, description="the level of the tests")
    test: str | None = Field(None, description="the test that the answer, the figures and solve are about")
    check_null: bool = Field(True, description="whether each scenario gets a null twin")
    population: dict[str, Any] = Field({})
    trait: dict[str, Any] = Field({})
    sample: dict[str, Any] = Field({})
    grid: dict[str, Any] = Field({})
    scenario: Annotated[list[dict[str, Any]], OneOrMore] = Field([{}], min_length=1)
    method: Annotated[list[dict[str, Any]], OneOrMore] = Field([])

    @property
    def count(self) -> int:
        """The replicates to run; with a precision, the most that it can need."""
        self.at_most_one("replicates", "precision")
        if self.precision is None:
            return self.replicates or 1000
        return max(1, math.ceil((Z_95 / (2 * self.precision)) ** 2 - Z_95**2))


@dataclass(frozen=True)
class StudyFile:
    name: str
    place: str  # how messages refer to it
    folder: Path  # what its paths are relative to
    keys: dict[str, Any]

    def overridden(self, replicates: int | None = None, seed: int | None = None) -> "StudyFile":
        """A number of replicates also replaces a precision."""
        keys = {key: value for key, value in self.keys.items() if key != "precision" or replicates is None}
        return replace(self, keys=keys | _plain({"replicates": replicates, "seed": seed}))


def bundled_studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUNDLED.glob("*.toml"))}


def find_study(study: str | PathLike[str]) -> Path:
    bundled = bundled_studies()
    for path in (Path(study), Path(f"{study}.toml"), bundled.get(str(study))):
        if path is not None and path.is_file():
            return path
    raise InputError(f"{study} is neither a file nor a bundled study. {suggestion(str(study), bundled)}")


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8 text. Save the study file as UTF-8.") from None


def _plain(value: Any) -> Any:
    """Python values as a study file would give them: NumPy's become Python's, tuples lists, and paths text."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    if isinstance(value, PathLike):
        return str(value)
    if callable(value):
        raise InputError("a study holds no code. Pass a function of your own as plugins=[function].")
    return value.tolist() if hasattr(value, "tolist") else value


def read_study(study: StudyLike) -> StudyFile:
    if isinstance(study, Mapping):
        return StudyFile("study", "the study", Path(), _plain(study))
    path = find_study(study)
    text = read_text(path)
    try:
        return StudyFile(path.stem, str(study), path.parent, tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Text needs straight quotes, decimals a point (0.5), "
            "and paths forward slashes."
        ) from None
