import importlib

import numpy as np
import pytest

from commands import command
from haplopower import InputError
from haplopower.study.file import BUNDLED
from support import btn_study, row_of, rows_of, run

PLUGIN = """
import math

def trend(data, snp=0):
    z = len(data.trait) ** 0.5 * _correlation(data.genotypes[:, snp], data.trait)
    return math.erfc(abs(z) / 2**0.5)

def _correlation(x, y):
    return ((x - x.mean()) * (y - y.mean())).mean() / x.std() / y.std()
"""


def test_a_plugin_file_runs_in_processes_and_agrees_with_the_compiled_test(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    study = btn_study(n=80, methods=[{"name": "trend", "snp": 1}, {"name": "single_snp", "test": "trend"}])
    summary = run(study, tmp_path / "out", plugins=[tmp_path / "mine.py"], jobs=2)
    own, compiled = rows_of(summary, method="trend", target="association"), rows_of(summary, target="snp2")
    assert [(row["measure"], row["value"]) for row in own] == [(row["measure"], row["value"]) for row in compiled]
    assert len(own) == 2 and "trend" in (tmp_path / "out/timings.csv").read_text()

    (tmp_path / "mine.py").write_text(PLUGIN.replace("return math.erfc", "return 1 or math.erfc"))
    changed = run(study, tmp_path / "out", plugins=[tmp_path / "mine.py"])
    assert row_of(changed, method="trend", measure="power")["value"] == 0


def test_exceptions_are_counted_and_estimates_are_held_against_the_truth(tmp_path):
    def shaky(data):
        data.trait[:] = 0  # its own copy
        if data.rng.random() < 0.3:
            raise ValueError("no <luck>")
        return {"p": 0.01, "additive": {"estimate": 1 + data.rng.normal(), "se": 1}}

    summary = run(btn_study(n=50), tmp_path / "a", 400, plugins=[shaky])
    raised, power = row_of(summary, measure="exception"), row_of(summary, method="shaky", measure="power")
    assert raised["note"] == "ValueError: no <luck>" and raised["value"] == pytest.approx(0.3, abs=4 * raised["mcse"])
    assert power["value"] == pytest.approx(1 - raised["value"]) and power["failed"] == raised["failed"]
    assert row_of(summary, method="shaky", measure="coverage")["value"] == pytest.approx(0.95, abs=0.052)
    assert rows_of(summary, method="btn") == run(btn_study(n=50), tmp_path / "b", 400).to_pylist()


@pytest.mark.parametrize(
    ("result", "status"), [(np.nan, "no_result"), (None, "no_result"), (7.0, "exception"), ("x", "exception")]
)
def test_what_is_no_p_value_is_no_result(result, status, tmp_path):
    summary = run(btn_study(n=20, methods=[]), tmp_path, 5, plugins=[lambda data: result], report=True)
    assert [(row["measure"], row["value"], row["failed"]) for row in summary.to_pylist()] == [
        ("power", 0, 5),
        (status, 1, 5),
    ]


def test_an_edited_module_counts_as_changed_only_once_it_is_loaded(tmp_path, monkeypatch):
    def power():
        summary = run(btn_study(n=20, methods=[]), tmp_path / "out", 5, plugins=[module.test], jobs=2)
        return row_of(summary, measure="power")["value"]

    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "edited.py").write_text("LEVEL = 0.01\ndef test(data):\n    return LEVEL\n")
    module = importlib.import_module("edited")
    (tmp_path / "edited.py").write_text("LEVEL = 0.9\ndef test(data):\n    return LEVEL\n")
    assert power() == 1
    importlib.reload(module)
    assert power() == 0


def test_bad_plugins_are_refused(tmp_path):
    with pytest.raises(InputError, match="unexpected keyword argument 'snps'"):
        run(btn_study(methods=[{"name": "<lambda>", "snps": 1}]), tmp_path, plugins=[lambda data: 1])
    (tmp_path / "broken.py").write_text("import no_such_module")
    status, _, err = command("run", BUNDLED / "demo.toml", "--plugin", tmp_path / "broken.py")
    assert status == 2 and "No module named 'no_such_module'" in err
