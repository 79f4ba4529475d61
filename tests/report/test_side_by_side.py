from pathlib import Path

import pandas as pd
import pytest
from bs4 import BeautifulSoup

from gec_eb_lib.cli.main import main
from gec_eb_lib.errors import GecError
from gec_eb_lib.report import side_by_side
from gec_eb_lib.report.extras.side_by_side import run_names
from gec_eb_lib.results import Results

POOR, GOOD = [(1, 1, 1)] * 30, [(2, 0, 0)] * 30


@pytest.fixture
def study(make_score):
    def make(systems, gold="gold"):
        scores = {("conll13", system, 1): make_score(rows, gold=gold) for system, rows in systems.items()}
        return Results("study", "<script>no</script>", scores=scores)

    return make


def test_systems_meet_their_own_runs_ce_and_themselves_in_the_first_run(study):
    weak = study({"ce-dropout": POOR, "da-plain": GOOD})
    strong = study({"ce-dropout": GOOD, "ce-plain": POOR, "da-dropout": GOOD, "da-plain": POOR})
    frame = side_by_side({"weak": weak, "strong": strong}).frame.set_index(["system", "run"])
    assert frame.vs_ce.dropna().to_dict() == {
        ("da-dropout", "strong"): 0,
        ("da-plain", "weak"): 50,
        ("da-plain", "strong"): 0,
    }
    assert frame.vs_first.dropna().to_dict() == {("ce-dropout", "strong"): 50, ("da-plain", "strong"): -50}


def test_test_sets_that_share_only_a_name_stand_apart(study):
    table = side_by_side({"a": study({"ce": POOR}), "b": study({"ce": GOOD}, gold="other")})
    assert "vs_first" not in table.frame
    assert table.panels[0].groups == {"conll13 (F0.5)": ["a"], "conll13 (F0.5), version 2": ["b"]}


def test_runs_are_named_by_as_much_of_their_paths_as_differs():
    assert run_names([Path("x/a/results"), Path("x/b")]) == ["a", "b"]
    assert run_names([Path("x/a"), Path("y/a/results")]) == ["x/a", "y/a"]
    with pytest.raises(GecError, match="named twice"):
        run_names([Path("x/a"), Path("x/a/results")])


@pytest.mark.filterwarnings("ignore:skipped")
def test_the_command_takes_several_folders(study, tmp_path):
    folders = [tmp_path / "a & b", tmp_path / "друга"]
    for folder, rows in zip(folders, (POOR, GOOD), strict=True):
        study({"ce": rows}).save(folder / "results")
    assert main(["report", "--results", *map(str, folders), "--out", str(tmp_path)]) == 0
    frame = pd.read_csv(tmp_path / "figures/side_by_side.csv")
    assert dict(zip(frame.run, frame.f, strict=True)) == {"a & b": 50, "друга": 100}
    assert pd.read_csv(tmp_path / "figures/2-друга/table3.csv").f[0] == 100
    page = BeautifulSoup((tmp_path / "figures/report.html").read_bytes(), "html.parser")
    assert [heading.text for heading in page("h2")] == ["a & b", "друга"]
    assert "<script>no</script>" in page.text and not page("script")
