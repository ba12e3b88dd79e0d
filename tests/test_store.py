"""Resuming, editing and damage: nothing is lost, and nothing mixes."""

import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import haplopower
from commands import command
from haplopower import InputError
from haplopower.simulation.btn import BtnSimulator
from haplopower.study.listener import Listener
from haplopower.study.store import locked
from support import btn_study, row_of, run

STORED = Path(__file__).parent / "stored"
STUDY = btn_study(n=40, methods=[{"name": "single_snp"}]) | {"grid": {"additive": [0.5, 1.0]}}


def chunks(folder, place="replicates"):
    return {path.name: path.stat().st_mtime_ns for path in (folder / place).glob("*.parquet")}


def assert_as_if_fresh(study, folder, replicates=200):
    fresh = folder.with_name("fresh")
    run(study, fresh, replicates)
    assert (folder / "summary.csv").read_bytes() == (fresh / "summary.csv").read_bytes()
    shutil.rmtree(fresh)


def test_only_what_is_new_is_computed(tmp_path):
    folder = tmp_path / "out"
    run(STUDY, folder, 100)
    before = chunks(folder)
    wider = STUDY | {"grid": {"additive": [2.0, 1.0, 0.5]}, "method": [{"name": "btn"}, *STUDY["method"]]}
    run(wider, folder)
    assert before.items() < chunks(folder).items()
    stored = pq.read_table(folder / "replicates")
    times = stored.group_by(["scenario_key", "method_key", "replicate", "target", "measure"]).aggregate(
        [([], "count_all")]
    )
    assert set(times["count_all"].to_pylist()) == {1}
    assert_as_if_fresh(wider, folder)

    before = chunks(folder)
    run(wider, folder, 150)
    assert chunks(folder) == before
    assert_as_if_fresh(wider, folder, 150)


def test_another_seed_or_engine_never_mixes_and_destroys_nothing(tmp_path, monkeypatch):
    folder = tmp_path / "out"
    first, before = run(STUDY, folder), chunks(folder)
    run(STUDY | {"seed": 2}, folder)
    assert chunks(folder, "superseded") == before and len(list(folder.glob("superseded/*summary.csv"))) == 1
    assert_as_if_fresh(STUDY | {"seed": 2}, folder)
    assert run(STUDY, folder) == first and chunks(folder) == before
    monkeypatch.setattr(BtnSimulator, "revision", 2)
    run(STUDY, folder)
    assert not chunks(folder).keys() & before.keys()


@pytest.mark.parametrize(
    "damage", [lambda b: b[:100], lambda b: b"", lambda b: b[:900] + bytes([b[900] ^ 1]) + b[901:]]
)
def test_a_damaged_chunk_makes_a_report_partial_and_is_run_again(damage, tmp_path):
    folder = tmp_path / "out"
    run(STUDY, folder, 100)
    run(STUDY, folder)
    key = json.loads((folder / "study.json").read_text())["scenarios"][0]["key"]
    path = min(folder.glob(f"replicates/{key}*"))
    path.write_bytes(damage(path.read_bytes()))
    status, out, _ = command("report", folder)
    assert status == 0 and "Partial run" in out and "Partial run" in (folder / "report.html").read_text()
    assert (
        row_of(pq.read_table(folder / "summary.parquet"), scenario=0, target="association", measure="power")[
            "replicates"
        ]
        < 200
    )
    run(STUDY, folder)
    assert_as_if_fresh(STUDY, folder)


def test_an_interrupted_run_goes_on_even_with_its_record_lost(tmp_path):
    class Impatient(Listener):
        def advance(self, work):
            raise KeyboardInterrupt

    folder = tmp_path / "out"
    with pytest.raises(KeyboardInterrupt):
        run(STUDY, folder, listener=Impatient())
    before = chunks(folder)
    (folder / "study.json").write_text("")
    run(STUDY, folder)
    assert before and before.items() < chunks(folder).items()
    assert_as_if_fresh(STUDY, folder)


def test_other_peoples_folders_and_busy_ones_are_refused(tmp_path):
    for name in ("summary.csv", "study.json"):
        (tmp_path / name).write_text("{}")
        with pytest.raises(InputError, match="did not write"):
            run(STUDY, tmp_path)
        assert (tmp_path / name).read_text() == "{}"
    run(STUDY, tmp_path / "out")
    with locked(tmp_path / "out"), pytest.raises(InputError, match="another run"):
        run(STUDY, tmp_path / "out")


@pytest.mark.parametrize("version", sorted(path.name for path in STORED.iterdir()))
def test_a_folder_of_each_released_format_opens_whole(version, tmp_path):
    """Never regenerate these folders: they stand for those that users have."""
    folder = shutil.copytree(STORED / version, tmp_path / "out")
    expected, summary = pq.read_table(folder / "summary.parquet").to_pylist(), haplopower.report(folder)
    assert summary.schema.metadata[b"complete"] == b"true"
    assert summary.select(list(expected[0])).to_pylist() == [pytest.approx(row) for row in expected]
    assert len(haplopower.check(json.loads((folder / "study.json").read_text())["study"])) > 0

    record = json.loads((folder / "study.json").read_text())
    (folder / "study.json").write_text(json.dumps(record | {"format_version": 99}))
    with pytest.raises(InputError, match="upgrade haplopower"):
        run(STUDY, folder)
