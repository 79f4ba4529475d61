"""The shape of the core exhibits, and the author's choice of what they show."""

import pandas as pd
import pytest

from gec_eb_lib import report
from gec_eb_lib.cli.main import main
from gec_eb_lib.errors import GecError
from gec_eb_lib.results import Results
from gec_eb_lib.systems import LABELS


@pytest.fixture(scope="module")
def laptop():
    return Results.load("laptop")


def rows(table):
    (panel,) = table.panels
    return list(panel.cells)


def test_table3_is_one_float_of_the_paper_s_rows_and_its_csv_has_them_all(laptop):
    table = report.table3(laptop)
    assert rows(table) == list(LABELS.values())
    assert table.latex().count(r"\begin{table") == table.latex().count(r"\begin{tabular}") == 1
    assert table.frame.query("origin == 'measured'").system.nunique() == 16
    bold = {label for label, column in table.panels[0].bold if column == ("CoNLL-2014", "F0.5")}
    assert bold == {"RN-Sent"} and r"\textbf{55.3$\pm$0.1}" in table.latex()
    assert "vs_ce_sign_test_p" in table.frame and "sign test" not in report.table3_differences(laptop).text()


def test_a_variant_stands_under_the_baseline_that_it_is_tested_against(laptop):
    released = ["CE (released)", "DA (released)", "DM (released)"]
    table = report.table3_variants(laptop)
    assert rows(table)[-3:] == released and table.panels[0].ruled == {released[0]}
    assert rows(report.table3(laptop, "dm-released,ce,ce-released,dm")) == ["CE", "DM", *released[::2]]


@pytest.mark.parametrize("make", [report.table5, report.table7])
def test_tables_5_and_7_take_one_column(make, laptop):
    assert r"\begin{table}" in make(laptop).latex() and len(rows(make(laptop))) == 7


def test_the_author_chooses_systems_test_sets_their_order_and_their_labels(laptop):
    choice = {"systems": ["dm", "ce"], "tests": "bea.dev,conll14", "labels": {"dm": "Ours", "bea.dev": "W&I"}}
    table = report.table3(laptop, **choice)
    assert rows(table) == ["Ours", "CE"] and list(table.panels[0].groups)[:2] == ["W&I", "CoNLL-2014"]
    assert table.panels[0].cells["Ours"]["Reported: CoNLL-2014", "F0.5"] == "66.8*†"
    figure = report.figure3(laptop, **choice)
    assert list(figure.frame.series.unique()) == ["Ours", "CE"] and " on W&I" in figure.caption.title


@pytest.mark.parametrize("name", ["table2", "table3", "table5", "table7", "table8", "table13", "controls"])
def test_what_was_left_out_is_not_called_unmeasured(name, laptop):
    make = getattr(report, name)
    for table in (make(laptop, "ce,ss,dm"), make(laptop.only(["ce", "ss", "dm"]))):
        assert "ot measured" not in table.markdown() and "Ad-Bridge" not in table.markdown()


def test_a_wrong_choice_is_named(laptop):
    for choice, message in [
        ({"systems": "ce,dn"}, "no system 'dn'; they have base, ce"),
        ({"tests": "conll13"}, "no test set 'conll13'"),
        ({"labels": {"dn": "Ours"}}, "no system or test set 'dn'"),
        ({"labels": {"dm": "CE"}}, "two systems would have the label 'CE'"),
    ]:
        with pytest.raises(GecError, match=message):
            report.table3(laptop, **choice)


@pytest.mark.filterwarnings("ignore:skipped")
def test_the_command_takes_the_same_choices(tmp_path):
    options = ["--systems", "dm,ce", "--tests", "conll14", "--label", "dm=Ours", "--style", "slide", "--bare"]
    assert main(["report", "--results", "laptop-short", "--out", str(tmp_path), *options]) == 0
    frame = pd.read_csv(tmp_path / "figures/table3.csv").query("origin == 'measured'")
    assert frame[["system", "test_set"]].to_numpy().tolist() == [["Ours", "conll14"], ["CE", "conll14"]]
    lines = [line for line in (tmp_path / "figures/table3.tex").read_text().splitlines() if line[0] != "%"]
    assert lines[0].startswith(r"\begin{tabular}") and lines[-1] == r"\end{tabular}"
    assert "keepaspectratio" in (tmp_path / "figures/figure2.tex").read_text()


def test_a_published_run_opens_by_name_as_a_frame(laptop):
    frame = laptop.to_frame().query("test_set == 'bea.dev' and system == 'dm'")
    assert list(frame.seed) == [1, 2, 3] and round(frame.f.mean(), 1) == 46.5
    by_type = laptop.to_frame(by_type=True).query("test_set == 'bea.dev' and system == 'dm'")
    assert list(by_type.groupby("seed").tp.sum()) == list(frame.tp)
    with pytest.raises(GecError, match="published runs are best, difftag, language-model, laptop"):
        Results.load("labtop")
