"""Runs from several machines start from different base models. Whatever compares them must say so."""

from dataclasses import replace

import pandas as pd
import pytest

from gec_eb_lib.report import exposure_by_distance, figure3, precision_recall, table3, table7, table13
from gec_eb_lib.report.score_rows import measured_rows
from gec_eb_lib.report.selection import missing_notes
from gec_eb_lib.results import Results
from gec_eb_lib.results.records import RunRecord
from gec_eb_lib.runtime.files import shipped
from gec_eb_lib.scoring import compare
from gec_eb_lib.systems import base_seed_of


@pytest.mark.parametrize(("make", "first"), [(table3, "Base, CE"), (table7, "CE")])
def test_a_table_says_which_runs_share_a_base_model(make, first, make_results):
    results = make_results(seeds=(1, 2, 3), systems=("ce", "ss", "da"), n_sentences=30)
    on_second = {("ss", 1), ("ss", 2), ("ss", 3), ("da", 2)}
    runs = {
        run: RunRecord(base_weights="a" if run in on_second else "b") for run in reversed(results.histories)
    }
    text = " ".join(make(replace(results, runs=runs)).text(400).split())
    assert "2 base models" in text and f": (1) {first}, DA (seeds 1, 3); (2) SS, DA (seed 2)." in text
    alike = {run: RunRecord(base_weights="a") for run in runs}
    assert "base models" not in make(replace(results, runs=alike)).text(400)


def laptop_with_another_base_for(system):
    results = Results.load(shipped("data", "results", "laptop"))
    return replace(
        results, runs={run: RunRecord(base_weights="ab"[run[0] == system]) for run in results.runs}
    )


@pytest.mark.parametrize("draw", [figure3, precision_recall, exposure_by_distance])
@pytest.mark.slow
def test_a_figure_speaks_of_the_base_models_of_the_systems_that_it_shows(draw, notes_of):
    results = laptop_with_another_base_for("da")

    def notes(*systems):
        return notes_of(draw(results, systems))

    assert "2 base models, trained apart with equal settings: (1) CE; (2) DA." in notes("ce", "da")
    assert "base models" not in notes("ce", "dm")


def test_a_table_leaves_out_the_base_model_of_a_system_without_a_row():
    results = laptop_with_another_base_for("da")
    assert "(2) DA." in " ".join(table13(results).text(400).split())
    without = replace(results, scores={key: score for key, score in results.scores.items() if key[1] != "da"})
    assert "base models" not in " ".join(table13(without).text(400).split())


def test_a_label_with_a_comma_does_not_read_as_two_systems(notes_of):
    results = laptop_with_another_base_for("da")
    shown = notes_of(figure3(results, ["ce", "ce-half-smoothing", "da"]))
    assert "(1) CE; CE, smoothing 0.05; (2) DA." in shown
    assert "CE, smoothing 0.05; " in notes_of(figure3(results)).split("Not shown:")[1]
    assert missing_notes(results, {"a": "DA, random noise", "b": "DM"}) == [
        "Not measured: DA, random noise; DM."
    ]


def test_a_table_says_whether_seeds_share_a_base_model_and_pairs_them_if_not(make_results):
    results, frames = make_results(seeds=(1, 2, 3), systems=("ce", "da"), n_sentences=30), []
    for is_shared, note in {True: "share one base model", False: "Each seed has its own base model"}.items():
        bases = {run: base_seed_of(run[1], is_shared) for run in results.histories}
        runs = {run: RunRecord(base_weights=str(seed), base_seed=seed) for run, seed in bases.items()}
        table = table3(replace(results, runs=runs))
        text = " ".join(table.text(400).split())
        assert note in text and "trained apart" not in text
        frames.append(table.frame.query("origin == 'measured' and system == 'DA' and test_set == 'conll14'"))
    sides = [[results.scores["conll14", name, seed] for seed in (1, 2, 3)] for name in ("da", "ce")]
    expected = [100 * compare(*sides, paired=paired).interval[0] for paired in (False, True)]
    assert [frame.vs_ce_low.item() for frame in frames] == pytest.approx(expected)
    assert expected[0] != pytest.approx(expected[1])


def test_marks_are_corrected_for_all_the_tests_on_a_test_set():
    frame = pd.DataFrame(measured_rows(Results.load("laptop"), "conll14").values())
    p, corrected = (frame[[f"vs_ce_p{end}", f"vs_da_p{end}"]].stack().dropna() for end in ("", "_holm"))
    assert corrected.min() == pytest.approx(len(p) * p.min())
    assert frame.marks.fillna("").str.len().sum() == (corrected < 0.01).sum() < (p < 0.01).sum()
