"""Why our values differ from each paper's, as far as we know, and what its agreement is worth."""

from collections.abc import Callable
from typing import NamedTuple

from haplopower.papers.comparison import Compared


class Notes(NamedTuple):
    title: str
    causes: dict[str, Callable[[Compared], bool]]  # each begins with a short sentence, and says which cells it covers
    caveats: list[str]


def _separated(cell: Compared) -> bool:
    """Runaway estimates can only raise a root mean square error."""
    is_small = cell.row.removesuffix(": RMSE").endswith("n = 100")
    runs_away = is_small and cell.column in ("intercept", "additive", "dominance")
    return runs_away and ("RMSE" not in cell.row or cell.printed > (cell.ours or 0.0))


NOTES = {
    "btn": Notes(
        "Binary trait nucleotides",
        {
            "Separation. At n = 100 some data sets have no finite estimate. Our means and RMSEs leave those out; the "
            "printed ones appear to include wherever the iteration stopped.": _separated
        },
        [
            "The printed tables match a risk haplotype fixed in advance, so ours fix it too. When the haplotype is "
            "picked from the data, the paper's test rejects too often; the default test allows for the pick.",
            "In Table 4, D123 is taken with a plus sign for haplotype 111. The printed formula's minus does not fit.",
        ],
    ),
    "haba": Notes(
        "Boolean haplotype epistasis",
        {
            "Overfitting. The paper finds every rule from penetrance 0.7 up, on one data set each. Our genetic "
            "algorithm, with the paper's fitness, often prefers a longer rule.": lambda cell: (
                cell.table == "Simulation 1" and cell.printed == 1 and cell.column != "penetrance 1"
            ),
            "Another algorithm. The paper's operators were not available, so counts of iterations cannot be "
            "compared.": lambda cell: cell.row.startswith("iterations"),
            "A longer search. Fitness under the null rises with the length of rule that a search reaches. The printed "
            "values fit a search of about two markers, and ours goes to eight.": lambda cell: cell.row.startswith(
                "null"
            ),
        },
        [
            "The printed cells of its tables were not available, so these values are from its text.",
            "Agreement in Simulation 1 says little: the paper has one data set in each cell, so even a recovery of one "
            "in four agrees with its success.",
        ],
    ),
    "latent": Notes(
        "Latent variable models",
        {
            "Table 5's design. The printed table does not follow from the design that the paper states: its "
            "mixed-model interval for the covariate is twice as long as 1,000 people give. Ours is the stated "
            "design.": lambda cell: cell.table == "Table 5"
        },
        [
            "The tables' true values were not available, and are deduced from the printed cells. Those of Table 5 are "
            "the least sure.",
            "The tables use the paper's tests, not the default ones, and power is among the fits that gave a result.",
        ],
    ),
}
