"""Five arms whose every sentence is scored alike, so that the parts can be worked out by hand."""

from dataclasses import replace

import numpy as np
import pytest

from gec_eb_lib.analysis.thresholds import Sweep
from gec_eb_lib.analysis.win_ratios import gold_tokens, win_ratios
from gec_eb_lib.cli.main import main
from gec_eb_lib.errors import NothingToShow
from gec_eb_lib.report import (
    controls,
    decomposition,
    figure3,
    finding,
    precision_recall,
    replicates,
    replicates_needed,
    table3,
)
from gec_eb_lib.results import Results
from gec_eb_lib.results.records import Record, RunRecord, TestSet
from gec_eb_lib.scoring.power import Spread
from gec_eb_lib.scoring.significance import Estimate

# Of 100 gold edits and 100 proposed ones, so that F0.5 equals this count. Each base model adds to all alike.
RIGHT = {"ce": 40, "ce-half-smoothing": 43, "da-smoothed": 42, "da": 44, "dm": 42}
BASES = {1: 0, 2: 10, 3: -10}
TOKENS_WON = {"ce": 0, "ce-half-smoothing": 9, "da-smoothed": 5, "da": 8, "dm": 7}  # of 10


@pytest.fixture(scope="module")
def arms(make_score):
    results = Results(
        "made-up",
        record=Record(settings={"augmentation": {"smooth_candidates": False}}),
        test_sets={"t": TestSet("Test", "m2", [9] * 4, [100] * 4)},
    )
    for name, right in RIGHT.items():
        for seed, luck in BASES.items():
            tp = right + luck
            results.scores["t", name, seed] = make_score([(tp, 100 - tp, 100 - tp)] * 4)
            # The threshold takes away all wrong edits and no right one.
            results.sweeps["t", name, seed] = Sweep([0.5], [[[i, [tp, 0, 100 - tp]] for i in range(4)]])
            results.runs[name, seed] = RunRecord(base_weights=f"base {seed}", base_seed=seed)
            values = [-1.0] * 10 if name == "ce" else [-0.5 - (i >= TOKENS_WON[name]) for i in range(10)]
            read = dict.fromkeys(range(4), ([1] * 10, [1] * 10))
            results.gold_tokens[name, seed] = gold_tokens(read, 0, values * 4)
    return replace(results, win_ratios=win_ratios(results.gold_tokens))


@pytest.mark.parametrize(
    ("quantity", "parts"),
    [
        ("score", [3, 1, -2, 2, 2]),
        ("equal_precision", [3, 1, -2, 2, 2]),
        ("win_ratio", [40, -10, -10, 20, 0]),
    ],
)
def test_the_parts_add_up_and_what_a_base_model_does_to_all_arms_drops_out(arms, quantity, parts):
    rows = decomposition(arms).frame.query("quantity == @quantity")
    for column in ("difference", "difference_low", "difference_high"):
        assert rows[column].tolist() == pytest.approx(parts)


def test_a_seed_that_one_arm_lacks_counts_for_none(arms):
    fewer = arms.keeping(set(arms.all_runs()) - {("dm", 2)})
    rows = decomposition(fewer).frame.query("quantity == 'score'")
    assert rows.difference.tolist() == pytest.approx([3, 1, -2, 2, 2]) and set(rows.seeds) == {2}


def test_a_verdict_waits_for_five_replicates(arms, make_score):
    assert "verdict" not in decomposition(arms).frame
    five = replace(arms, scores={}, sweeps={}, runs={}, gold_tokens={}, win_ratios=[])
    # Of 1,000 edits. DM swings by 5 points either way, and fully smoothed DA gains 0.2 every time.
    for seed, swing in enumerate((-50, 50, -50, 50, 10), 1):
        right = {"ce": 400, "ce-half-smoothing": 430, "da": 420, "dm": 420 + swing, "da-smoothed": 402}
        for name, tp in right.items():
            five.scores["t", name, seed] = make_score([(tp, 1000 - tp, 1000 - tp)] * 4)
            five.runs[name, seed] = RunRecord(base_weights=f"base {seed}", base_seed=seed)
    verdicts = ["shown", "ruled out", "open", "open", "shown, but under 0.5"]
    assert decomposition(five).frame.verdict.tolist() == verdicts
    assert finding(five)[1] == (
        "After Holm's correction for 5 tests, DM's gain on Test is open. Its parts are less smoothing +3.00 "
        "(shown), candidates −1.00 (ruled out) and reweighting +0.20 (open)."
    )
    shared = replace(five, runs=dict.fromkeys(five.runs, RunRecord(base_weights="one")))
    assert "verdict" not in decomposition(shared).frame and "Holm" not in " ".join(finding(shared))


def test_arms_without_the_released_loss_are_not_taken_for_it(arms):
    with pytest.raises(NothingToShow, match="released loss"):
        decomposition(replace(arms, record=Record()))


def test_the_figure_has_a_dot_for_each_seed_that_both_have(arms):
    frame = replicates(arms.keeping(set(arms.all_runs()) - {("dm", 2)}), systems="ce,da,dm").frame
    dots = frame.query("series == 'One seed'")
    assert dots.x.tolist() == ["DA"] * 3 + ["DM"] * 2
    assert dots.y.tolist() == pytest.approx([4, 4, 4, 2, 2])


def test_of_many_systems_those_with_fewer_seeds_are_drawn_only_if_named(arms):
    more = {("t", name, seed): arms.scores["t", "da", seed] for name in ("ss", "rn-word") for seed in (1, 2)}
    runs = {(name, seed): arms.runs["da", seed] for _, name, seed in more}
    many = replace(arms, scores=arms.scores | more, runs=arms.runs | runs)
    figure = replicates(many)
    assert figure.frame.x.nunique() == 4 and "fewer seeds: SS, RN-Word." in figure.caption.text
    assert replicates(many, [*RIGHT, "ss", "rn-word"]).frame.x.nunique() == 6


def test_dots_of_equal_height_do_not_hide_each_other(arms):
    dots, means = replicates(arms, "ce,da").axes[0].lines[:2]
    assert list(dots.get_xdata()) == pytest.approx([-0.255, -0.085, 0.085])
    assert list(means.get_xdata()) == pytest.approx([0.255])


def test_the_figure_s_description_runs_from_the_lowest_dot_to_the_highest(arms):
    assert "CE's, Test: One seed goes from 2 at DM to 4 at DA;" in replicates(arms, "ce,da,dm").description


def test_seeds_that_share_a_base_model_say_nothing_of_replicates(arms, results):
    assert replicates_needed(arms).frame["replicates_for_0.5"].tolist() == [2]
    with pytest.raises(NothingToShow, match="two base models"):
        replicates_needed(results)


def test_the_replicates_needed_are_those_of_a_power_table():
    """A one-sample t test at 5% has 80% power with 10 for an effect of 1 deviation, and with 34 for half."""
    spread = Spread(between=1.0, common=0.0, own=0.0)
    assert spread.replicates_for(1.0) == 10 and spread.replicates_for(0.5) in (33, 34)
    assert Spread(between=0.0, common=1.0, own=0.0).replicates_for(2.7) is None  # it takes 1.96 + 0.84


def test_the_sentences_noise_is_split_into_what_replicates_share_and_what_they_do_not():
    rng = np.random.default_rng(0)
    draws = rng.normal(0, 2, (20_000, 1)) + rng.normal(0, 3, (20_000, 3))
    spread = Spread.of(Estimate(np.array([0.0, 4.0, 8.0]), draws))
    assert (spread.between, spread.common, spread.own) == pytest.approx((16, 4, 9), rel=0.05)


def test_two_replicates_that_agree_by_luck_do_not_promise_that_a_third_would():
    """Each of 400 sentences adds ±1/20 at random, so replicates vary by 1, yet these two total 0."""
    rng = np.random.default_rng(0)
    sentences = np.stack([rng.permutation([-0.05, 0.05] * 200) for _ in range(2)], axis=1)
    draws = sentences[rng.integers(400, size=(4000, 400))].sum(1)
    assert Spread.of(Estimate(sentences.sum(0), draws)).between == pytest.approx(1, rel=0.15)


def test_a_system_that_was_spared_the_worst_base_model_is_not_set_in_bold(arms):
    table = table3(arms.keeping(set(arms.all_runs()) - {("dm", 3)}), "ce,da,dm")
    assert table.frame.query("origin == 'measured'").f.tolist() == pytest.approx([40, 44, 47])
    assert {row for row, (group, _) in table.panels[0].bold if group == "Test"} == {"DA"}


@pytest.mark.parametrize("make", [table3, figure3, controls, precision_recall])
def test_a_caption_names_the_systems_whose_means_are_of_fewer_base_models(arms, make):
    fewer = arms.keeping(set(arms.all_runs()) - {("dm", 3)})
    assert "do not compare with the rest: DM (2 base models)." in make(fewer, "ce,da,dm").caption.text
    assert "do not compare" not in make(arms, "ce,da,dm").caption.text


def test_a_dry_run_says_what_its_seeds_can_show_by_the_folders_replicates(arms, make_score, tmp_path, capsys):
    scores = {("t", "dm", 2): make_score([(53, 47, 47)] * 4), ("t", "dm", 3): make_score([(31, 69, 69)] * 4)}
    replace(arms, scores=arms.scores | scores).save(tmp_path / "results")  # gains of 2, 3 and 1
    main(["reproduce", "--profile", "smoke", "--seeds", "1,2,3,4", "--out", str(tmp_path), "--dry-run"])
    # (3.18 + 0.84) / sqrt(4), from Student's t with three degrees of freedom
    assert "4 seeds can show a gain of about 2.0 points" in " ".join(capsys.readouterr().out.split())
