import csv
from pathlib import Path

import haplopower
from haplopower.reporting.papers.comparison import Compared, printed_values
from haplopower.reporting.papers.latent import allowance


def test_reproduce_gives_every_printed_cell_and_the_figure(tmp_path):
    compared = haplopower.reproduce("latent", tmp_path, replicates=8, jobs=1).to_pylist()
    assert len({(cell["table"], cell["row"], cell["column"]) for cell in compared}) == len(printed_values("latent"))
    assert all(cell["ours"] is not None for cell in compared)
    assert "true values are inferred" in (tmp_path / "latent" / "report.html").read_text()
    assert (tmp_path / "latent" / "figures" / "figure5.png").stat().st_size > 0


def test_the_committed_tables_1_to_4_agree_with_the_print():
    with (Path(__file__).parents[1] / "results/papers/latent/comparison.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["table"] in [f"Table {number}" for number in range(1, 5)]]
    assert len(rows) == sum(c["table"] != "5" and c["measure"] != "type1_error" for c in printed_values("latent"))
    for row in rows:
        cell = Compared(row["table"], row["row"], row["column"], float(row["printed"]), None, None, None, False)
        assert abs(float(row["ours"]) - cell.printed) <= allowance(cell), row
