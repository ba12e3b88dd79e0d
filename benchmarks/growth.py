"""How the cost of `btn` grows with the design, and whether the cost of a study stays in proportion to its size."""

import statistics
from collections.abc import Iterator

import designs
from common import Effort, Spread, Study, Table, our_cost

_SECONDS = 0.4  # a point and round
_MOST_APART = 1.5
_MOST_TOGETHER = 1.5  # three haplotype methods in one study, over the dearest of them alone


def _replicates(study: Study, effort: Effort) -> int:
    our_cost(study, 2)  # compiles
    replicates = 20
    while (cost := our_cost(study, replicates)) * replicates < effort.size * _SECONDS / 3:
        replicates *= 4
    return effort.scaled(_SECONDS / cost)


def growth(effort: Effort) -> Iterator[Table]:
    table = Table("growth", "Growth of `btn`")
    series = {
        "people (2 SNPs)": {n: designs.two_snps(n) for n in (100, 200, 500, 1000)},
        "SNPs (the panel)": {count: designs.panel(count) for count in (2, 4, 6, 8)},
        "covariates (2 SNPs, n = 1,000)": {count: designs.two_snps(1000, count) for count in (0, 1, 3, 10)},
        "regions (2 SNPs each, n = 200)": {count: designs.regions(count) for count in (1, 2, 4, 6)},
    }
    points = [(name, value, study) for name, studies in series.items() for value, study in studies.items()]
    counts = [_replicates(study, effort) for _, _, study in points]
    # Each round has every point, so that a slow spell of the machine does not pass for growth.
    rounds = [[our_cost(p[2], count) for p, count in zip(points, counts, strict=True)] for _ in range(effort.rounds)]
    for (name, value, _), costs in zip(points, zip(*rounds, strict=True), strict=True):
        table.rows.append({"With": name, "Count": value, "µs a replicate": Spread.of(costs, 1e6)})
    yield table


def sharing(effort: Effort) -> Iterator[Table]:
    table = Table("sharing", "Three haplotype methods in one study of the panel")
    for third, replicates in (("haplotype_em", 500), ("haplotype_glm", 100)):
        names = ("btn", "haplotype_score", third)
        together = designs.panel() | {"method": [{"name": name} for name in names]}
        studies = [together, *(designs.with_method(together, name) for name in names)]
        our_cost(together, 2)  # compiles
        rounds = [[our_cost(study, effort.scaled(replicates)) for study in studies] for _ in range(effort.rounds)]
        shared, *alone = zip(*rounds, strict=True)
        dearest = max(alone, key=statistics.median)
        ratio = Spread.of_ratios(shared, dearest)
        table.rows.append(
            {"Methods": ", ".join(f"`{name}`" for name in names)}
            | {"Together, µs": Spread.of(shared, 1e6), "Dearest alone, µs": Spread.of(dearest, 1e6), "Ratio": ratio}
            | {"At most": _MOST_TOGETHER, "Met": ratio.median <= _MOST_TOGETHER}
        )
    yield table


def _grid(scenarios: int) -> Study:
    return designs.two_snps() | {"grid": {"additive": [0.5 + k / scenarios for k in range(scenarios)]}}


def _series(table: Table, name: str, unit: str, costs: dict[int, list[float]]) -> None:
    medians = [statistics.median(own) for own in costs.values()]
    for count, own in costs.items():
        table.rows.append({"With": name, "Count": count, "Cost": Spread.of(own), "Unit": unit})
    apart = max(medians) / min(medians)
    table.rows[-1] |= {"Dearest over cheapest": apart, "At most": _MOST_APART, "Met": apart <= _MOST_APART}


def scaling(effort: Effort) -> Iterator[Table]:
    table, rounds = Table("scaling", "Scaling of a `btn` study of 2 SNPs and one covariate"), range(effort.few_rounds)
    our_cost(designs.two_snps(), 2)  # compiles

    by_people: dict[int, list[float]] = {1_000: [], 10_000: [], 100_000: []}
    by_replicates: dict[int, list[float]] = {effort.scaled(count): [] for count in (20_000, 200_000)}
    for _ in rounds:
        for n, costs in by_people.items():
            costs.append(1e9 * our_cost(designs.two_snps(n), effort.scaled(1e7 / n)) / n)
        for count, costs in by_replicates.items():
            costs.append(1e6 * our_cost(designs.two_snps(), count))
    _series(table, "people", "ns a person", by_people)
    _series(table, "replicates (n = 200)", "µs a replicate", by_replicates)

    # Few replicates, so that a scenario's own costs stand out. The largest runs once, between the others' rounds.
    most = max(101, effort.scaled(10_000))
    by_scenarios: dict[int, list[float]] = {10: [], 100: [], most: []}
    for count in [*[10, 100] * len(rounds), most, *[10, 100] * len(rounds)]:
        by_scenarios[count].append(1e6 * our_cost(_grid(count), 50) / count)
    _series(table, "scenarios (n = 200, 50 replicates each)", "µs a replicate", by_scenarios)
    yield table
