"""Hand-worked steps. Each run has 40 like sentences with 10 gold edits, so resampling moves nothing."""

from dataclasses import replace

import pytest

from gec_eb_lib.analysis.thresholds import Sweep
from gec_eb_lib.report import NothingToShow, best_recipe, write_report
from gec_eb_lib.results import Results
from gec_eb_lib.results.records import History, Record, RunRecord, TestSet
from gec_eb_lib.systems import System

N = 40
# (right, wrong) edits in a sentence at the thresholds 0, 0.5 and 0.9: on the test set, then on the dev set.
POINTS = {
    ("base", 0): ([(5, 5), (4, 1), (1, 0)], [(5, 9), (1, 5), (3, 0)]),
    ("ce", 1): ([(6, 4), (4, 1), (1, 0)], [(6, 9), (4, 1), (1, 0)]),
    ("ce", 2): ([(6, 4), (4, 1), (2, 0)], [(6, 9), (1, 5), (3, 0)]),
    ("ce-ensemble", 0): ([(7, 3), (7, 1), (2, 0)], [(7, 1), (4, 1), (1, 0)]),
}


@pytest.fixture(scope="module")
def worked(make_score):
    def run_of(points, gold):
        rows = [[right, wrong, 10 - right] for right, wrong in points]
        changes = [[[sentence, row] for sentence in range(N)] for row in rows[1:]]
        return make_score([rows[0]] * N, gold=gold), Sweep([0.5, 0.9], changes)

    results = Results("worked", test_sets={"t": TestSet("Test", "m2", [9] * N, [10] * N, "Dev", "d")})
    for run, (on_test, on_dev) in POINTS.items():
        results.scores[("t", *run)], results.sweeps[("t", *run)] = run_of(on_test, "t")
        results.dev_scores[("d", *run)], results.dev_sweeps[("d", *run)] = run_of(on_dev, "d")
    results.runs["base", 0] = RunRecord(stage_seconds=[600, 1200])
    results.histories.update({("base", 0): History(1200, {}), ("ce", 1): History(60, {})})
    results.histories["ce", 2] = History(180, {})
    return results


def with_recipe(results, *steps):
    keys = ("label", "system", "threshold")
    return replace(
        results, record=Record(settings={"recipe": [dict(zip(keys, s, strict=False)) for s in steps]})
    )


def test_each_row_gains_over_the_one_above_and_counts_all_its_training(worked):
    frame = best_recipe(with_recipe(worked, ("a", "base"), ("b", "ce"), ("c", "ce-ensemble"))).frame
    assert list(frame.f) == pytest.approx([50, 60, 70]) and list(frame.seeds) == [1, 2, 1]
    assert list(frame.gain[1:]) == list(frame.gain_low[1:]) == pytest.approx([10, 10])
    assert list(frame.minutes) == [30, 32, 34]


def test_a_partner_costs_its_own_training_and_a_vote_that_of_all_its_models(worked):
    like = worked.scores["t", "base", 0]
    results = replace(
        with_recipe(worked, ("a", "base"), ("b", "other"), ("c", "vote")),
        scores={("t", system, 0): like for system in ("base", "other", "vote")},
        runs=worked.runs | {("other", 0): RunRecord(stage_seconds=[60, 240])},
        histories=worked.histories | {("other", 0): History(240, {})},
    )
    results.systems["other"] = System("other", "partner")
    assert list(best_recipe(results).frame.minutes) == [30, 5, 35]


def test_the_dev_set_chooses_each_seed_s_threshold_even_where_it_loses_on_the_test_set(worked):
    frame = best_recipe(with_recipe(worked, ("a", "base"), ("b", "base", True), ("c", "ce", True))).frame
    assert list(frame.thresholds[1:]) == ["0.9", "0.5 0.9"]
    assert list(frame.recall) == pytest.approx([50, 10, 30])
    assert (frame.gain[1], frame.dev_f[1]) == pytest.approx((100 * 5 / 14 - 50, 100 * 15 / 22))


def test_a_step_that_was_not_measured_is_named(worked):
    table = best_recipe(replace(with_recipe(worked, ("a",), ("b", "dm"), ("c", "ce", True)), dev_sweeps={}))
    assert list(table.frame.system) == ["a"]
    assert "Not measured: b on Test; c on Test." in table.caption.notes
    with pytest.raises(NothingToShow):
        best_recipe(with_recipe(worked, ("b", "dm")))


def test_without_a_recipe_the_steps_are_those_of_the_first_method(worked):
    frame = best_recipe(replace(worked, record=Record(settings={"methods": ["ce", "da"]}))).frame
    assert list(frame.system) == ["Base model", "+ fine-tuning with ce", "+ edit threshold"]
    assert list(frame.recall) == pytest.approx([50, 60, 30])


@pytest.mark.filterwarnings("ignore:skipped")
def test_a_report_holds_a_stated_recipe_and_its_labels_stay_text(worked, tmp_path):
    assert "best_recipe" not in [path.stem for path in write_report(worked, tmp_path)]
    write_report(with_recipe(worked, ("+ <b>50% & more",)), tmp_path)
    assert "'+ <b>50% & more" in (tmp_path / "best_recipe.csv").read_text("utf-8")
    assert r"50\% \& more" in (tmp_path / "best_recipe.tex").read_text("utf-8")
    assert "<b>50" not in (tmp_path / "report.html").read_text("utf-8")
