"""Hand-worked runs. Each has 40 like sentences with 10 gold edits, so resampling moves nothing."""

from dataclasses import replace

import numpy as np
import pytest

from gec_eb_lib.analysis.equal_precision import Curves
from gec_eb_lib.analysis.thresholds import Sweep
from gec_eb_lib.report import NothingToShow, controls, exposure_by_distance, precision_recall, table3
from gec_eb_lib.results import Results
from gec_eb_lib.results.records import Exposure, TestSet
from gec_eb_lib.runtime.files import shipped

N = 40
# (right, wrong) edits in a sentence at the thresholds 0, 0.5 and 0.9.
ON_TEST = {
    "ce": [(6, 6), (4, 1), (1, 0)],
    "da": [(4, 1), (1, 0), (0, 0)],  # CE at 0.5: mere caution
    "dm": [(13 / 2, 7 / 2), (4, 1), (2, 0)],
}
ON_DEV = {"ce": [(6, 9), (4, 1), (1, 0)], "da": [(4, 1), (4, 1), (0, 0)], "dm": [(1, 9), (1, 5), (3, 0)]}


def run_of(points, make_score, gold):
    rows = [[int(2 * n) for n in (right, wrong, 10 - right)] for right, wrong in points]
    changes = [[[sentence, row] for sentence in range(N)] for row in rows[1:]]
    return make_score([rows[0]] * N, gold=gold), Sweep([0.5, 0.9], changes)


@pytest.fixture(scope="module")
def worked(make_score):
    results = Results("worked", test_sets={"t": TestSet("Test", "m2", [9] * N, [10] * N, "Dev", "d")})
    for system in ON_TEST:
        test, dev = ("t", system, 1), ("d", system, 1)
        results.scores[test], results.sweeps[test] = run_of(ON_TEST[system], make_score, "t")
        results.dev_scores[dev], results.dev_sweeps[dev] = run_of(ON_DEV[system], make_score, "d")
        later = [(1, 0, 1), (1, 0, int(system == "ce")), (3, 1, 1), (20, 0, 0)]
        results.exposure[test] = Exposure([[sentence, *row] for sentence in range(N) for row in later])
    return results


def rows_of(results):
    return controls(results).frame.set_index("system")


def test_mere_caution_wins_with_every_edit_and_at_no_fair_place(worked):
    da = rows_of(worked).loc["DA"]
    assert da.vs_ce == pytest.approx(100 * (2 / 3 - 15 / 29)) and da.vs_ce_low > 0
    assert (da.best_vs_ce, da.equal_vs_ce, da.equal_precision) == pytest.approx((0, 0, 80))


def test_equal_precision_is_read_between_two_thresholds(worked):
    dm = rows_of(worked).loc["DM"]  # 65% is half way from CE's 50% to its 80%
    assert (dm.equal_precision, dm.equal_recall, dm.equal_ce_recall) == pytest.approx((65, 65, 50))
    assert (dm.equal_vs_ce_low, dm.equal_vs_ce_high) == pytest.approx((15, 15))


def test_the_dev_set_chooses_the_threshold_even_where_the_test_set_would_not(worked):
    rows = rows_of(worked)
    assert rows.best_thresholds.to_dict() == {"CE": "0.5", "DA": "0", "DM": "0.9"}
    assert rows.best_f["DM"] == pytest.approx(500 / 9) and rows.best_f["DM"] < rows.f["DM"]


def test_a_precision_out_of_reach_has_no_recall():
    precision, recall = (np.array([[[a], [b]]]).repeat(2, axis=2) for a, b in ((0.5, 0.6), (0.4, 0.2)))
    found = Curves(precision, recall, recall).recall_at(np.array([0.55, 0.7]))
    assert (found.value, *found.resampled) == pytest.approx((0.3, 0))


def test_the_gap_is_the_share_that_only_the_gold_prefix_brings(worked):
    rows = rows_of(worked)
    assert rows.loc["CE", ["later_edits", "own_prefix", "gold_prefix"]].tolist() == [4 * N, 25, 75]
    assert rows.gap.to_dict() == {"CE": 50, "DA": 25, "DM": 25}
    above, below = exposure_by_distance(worked, ["ce"]).axes
    assert above.lines[0].get_xydata().tolist() == [[0, 0], [1, 100], [3, 0]]
    assert below.lines[0].get_ydata().tolist() == [100, 0, 0]


def test_a_curve_has_a_point_for_each_threshold_that_leaves_an_edit(worked):
    ce, da, _ = precision_recall(worked).axes[0].lines
    assert ce.get_xydata().tolist() == [[60, 50], [40, 80], [10, 100]] and len(da.get_xdata()) == 2


def test_parts_that_the_results_lack_are_left_out(worked, results):
    columns = set(rows_of(replace(worked, dev_sweeps={}, exposure={})))
    assert "equal_vs_ce" in columns and not {"best_f", "gap"} & columns
    alone = replace(worked, sweeps={key: each for key, each in worked.sweeps.items() if key[1] == "da"})
    assert "vs_ce" not in rows_of(alone)
    for part in (controls, precision_recall, exposure_by_distance):
        with pytest.raises(NothingToShow, match="hold no"):
            part(results)
    with pytest.raises(NothingToShow, match="no system 'ss'"):
        precision_recall(worked, ["ss"])


def test_the_manual_quotes_the_committed_numbers_which_agree_with_table_3():
    results = Results.load(shipped("data", "results", "ukrainian"))
    sweeps = {key: sweep for key, sweep in results.sweeps.items() if key[1] in ("ce", "da", "dm")}
    rows = rows_of(replace(results, sweeps=sweeps))
    headline = table3(results).frame.query("origin == 'measured'").set_index("system")
    page = (shipped("data").parent / "docs" / "controls.md").read_text("utf-8").replace("−", "-")
    for system in ("DA", "DM"):
        row, columns = rows.loc[system], ["f", "vs_ce", "vs_ce_low", "vs_ce_high"]
        assert row[columns].tolist() == pytest.approx(headline.loc[system, columns].tolist())
        for name in ("best_vs_ce", "equal_vs_ce", "gap"):
            assert f"{row[name]:+.2f} [{row[name + '_low']:+.2f}, {row[name + '_high']:+.2f}]" in page
            assert row[f"{name}_low"] < 0 < row[f"{name}_high"]
