import csv
import re
import shutil
import subprocess
from dataclasses import replace

import pytest

from gec_eb_lib.report import NothingToShow, table3, table5, table7
from gec_eb_lib.report.selection import paper
from gec_eb_lib.results import Density, Results, WinRatio
from gec_eb_lib.scoring import Score, Signature
from gec_eb_lib.scoring.gleu import ROW_LENGTH

AWKWARD = r"=[x]_1 <b>|$y$ 50% & \z #{~^}"


def rows_of(table, origin):
    return table.frame[table.frame.origin == origin].set_index("system")


@pytest.fixture(scope="module")
def awkward(make_score):
    return table3(Results(AWKWARD, AWKWARD, scores={(AWKWARD, AWKWARD, 1): make_score([(1, 1, 1)] * 5)}))


def test_table3_averages_over_seeds(make_score):
    seeds = {1: [(2, 2, 2)], 2: [(3, 0, 3)]}  # P 50, R 50, F 50; and P 100, R 50, F 83.3
    table = table3(Results("p", scores={("t", "ce", seed): make_score(rows) for seed, rows in seeds.items()}))
    row = rows_of(table, "measured").loc["CE"]
    assert row.seeds == 2
    assert [row.precision, row.recall, row.f, row.sd] == pytest.approx([75, 50, 66.667, 23.570], abs=1e-3)
    assert "66.7±23.6" in table.text()


def test_only_a_clear_gain_gets_a_mark(make_score):
    poor, good = [(1, 1, 1)] * 40, [(2, 0, 0)] * 40
    systems = {"ce": poor, "da": poor, "dm": good, "lucky": [good[0], *poor[1:]]}
    table = table3(Results("p", scores={("t", name, 1): make_score(rows) for name, rows in systems.items()}))
    measured = rows_of(table, "measured")
    assert measured.marks.to_dict() == {"CE": "", "DA": "", "DM": "*†", "lucky": ""}
    assert measured.loc["DM", ["vs_ce", "vs_da_low", "vs_da_high"]].tolist() == pytest.approx([50] * 3)
    assert measured.loc["DA", ["vs_ce_p", "vs_ce_sign_test_p"]].tolist() == [1, 1]
    # One sentence of 40 is missing from a resample with probability (39/40)^40.
    assert measured.loc["lucky", "vs_ce_p"] == pytest.approx(0.363, abs=0.02)


def test_the_papers_blind_test_set_is_kept_apart_from_our_dev_set(results):
    table = table3(results)
    assert set(rows_of(table, "measured").test_set) == {"conll14", "bea.dev"}
    reported = rows_of(table, "reported").loc["DM"]
    assert dict(zip(reported.test_set, reported.f, strict=True)) == {"conll14": 66.8, "bea.test": 71.5}


def test_the_papers_scores_were_copied_right():
    for test_set in paper()["table3"]["test_sets"].values():
        for row in test_set["systems"].values():
            p, r = row["precision"], row["recall"]
            assert row["f"] == pytest.approx(1.25 * p * r / (0.25 * p + r), abs=0.15)


def test_gleu_has_no_precision_or_recall():
    perfect = Score(Signature("gleu", "gold", "sentences", "given", ""), (((5,) * ROW_LENGTH,),) * 3)
    table = table3(Results("p", scores={("jfleg", "mine", 1): perfect}))
    assert rows_of(table, "measured").loc["mine", "gleu"] == pytest.approx(100)
    assert "precision" not in table.frame and "GLEU" in table.text()


def test_table5():
    table = table5(Results("p", density={"train": Density(8, 2, 7), "bs-7": Density(8, 8, 8)}))
    columns = ["erroneous_percent", "edits_per_erroneous"]
    assert rows_of(table, "measured")[columns].to_numpy().tolist() == [[25, 3.5], [100, 1]]
    assert rows_of(table, "reported")[columns].to_numpy().tolist() == [[67.1, 3.45]]


def test_table7_weighs_seeds_alike_and_reports_the_paper_for_all_tokens_only():
    ratios = [
        WinRatio("dm", "ce", 1, "all", 1, 2, -1.0, -2.0),
        WinRatio("dm", "ce", 2, "all", 70, 100, -2.0, -4.0),
        WinRatio("dm", "ce", 1, "no_pads", 1, 4, -1.0, -1.0),
        WinRatio("dm", "ce", 1, "after_divergence", 0, 0, float("nan"), float("nan")),
    ]
    frame = table7(Results("p", win_ratios=ratios)).frame
    assert frame[["origin", "scope", "win_percent"]].to_numpy().tolist() == [
        ["measured", "all", 60],
        ["measured", "no_pads", 25],
        ["reported", "all", 89.41],
    ]
    assert frame.loc[0, ["seeds", "mean_log_prob_b", "mean_log_prob_a"]].tolist() == [2, -1.5, -3]


@pytest.mark.parametrize("make", [table3, table5, table7])
def test_every_form_carries_the_profile_and_its_notice(make, results, tmp_path):
    table = make(replace(results, profile="tiny", notice="No evidence."))
    forms = [path.read_text(encoding="utf-8") for path in table.save(tmp_path)]
    assert len(forms) == 3
    for form in [*forms, str(table), table._repr_html_()]:
        assert "tiny" in form and "No evidence." in form
    assert max(map(len, table.text(72).splitlines())) <= 72
    with pytest.raises(NothingToShow):
        make(Results("empty"))


def test_a_narrow_terminal_loses_no_number(results):
    table = table3(results)
    narrow = table.text(56)
    assert max(map(len, narrow.splitlines())) <= 56
    assert all(f"{value:.1f}" in narrow for value in table.frame.f)


def test_a_users_text_stays_text(awkward, tmp_path):
    as_csv, markdown, latex = (path.read_text(encoding="utf-8") for path in awkward.save(tmp_path))
    row = next(csv.DictReader(as_csv.splitlines()))
    assert (row["system"], row["seeds"], row["f"]) == ("'" + AWKWARD, "1", "50")
    assert r"| =\[x\]\_1 \<b\>\|\$y\$ 50% \& \\z \#{\~^} | 1 |" in markdown
    assert r"=[x]\_1 \textless{}b\textgreater{}\textbar{}\$y\$ 50\% \& \textbackslash{}z \#\{" in latex
    assert "&lt;b&gt;|" in awkward._repr_html_() and "<b>|" not in awkward._repr_html_()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_and_fits_the_page(awkward, make_results, tmp_path):
    results = make_results(systems=tuple(paper()["table3"]["test_sets"]["conll14"]["systems"]))
    tables = [table3(results), table5(results), table7(results), replace(awkward, name="awkward")]
    inputs = "".join(rf"\input{{{table.save(tmp_path)[-1].name}}}" for table in tables)
    preamble = r"\documentclass[11pt,twocolumn]{article}\usepackage{booktabs}\textwidth=16cm\textheight=24cm"
    (tmp_path / "all.tex").write_text(preamble + r"\begin{document}Text" + inputs + r"\end{document}")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and not re.search("Overfull|too large", done.stdout), done.stdout
