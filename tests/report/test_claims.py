"""Verdicts on results that are constructed to deserve them."""

from dataclasses import replace

import numpy as np
import pytest

from gec_eb_lib.analysis.win_ratios import WinRatio
from gec_eb_lib.report import claims
from gec_eb_lib.report.cao.verdicts import Check, corrected, overall
from gec_eb_lib.results import Results
from gec_eb_lib.results.records import Density, History, Record, TestSet

YES, NO, OPEN, ABSENT = "reproduced", "not reproduced", "inconclusive at this scale", "not measured"
ON_WI = {"settings": {"finetune": {"corpora": ["wi.train"]}, "corpora": []}}
# Rows of (tp, fp, fn). The first 20 sentences are long and have many edits.
CONLL = TestSet("CoNLL-2014", "m2", [60] * 20 + [10] * 20, [9] * 20 + [1] * 20)
POOR, GOOD, CAUTIOUS = [(2, 2, 2)] * 40, [(4, 0, 0)] * 40, [(1, 0, 3)] * 40
MIXED = [(4, 0, 0), (0, 4, 4)] * 20  # has POOR's totals, but any resample may have other ones


def verdict(results, claim):
    frame = claims(results).frame
    (found,) = set(frame[frame.claim.str.contains(claim)].claim_verdict)
    return found


@pytest.fixture
def scored(make_score):
    def make(systems, tests=("conll14",)):
        scores = {(test, system, 1): make_score(rows) for system, rows in systems.items() for test in tests}
        return Results("p", record=Record(**ON_WI), test_sets=dict.fromkeys(tests, CONLL), scores=scores)

    return make


@pytest.mark.parametrize(
    ("reported", "interval", "expected"),
    [
        (0.9, (0.1, 0.3), YES),
        (0.9, (0.0, 2.0), OPEN),
        (0.9, (-0.5, 0.9), OPEN),
        (0.9, (-0.5, 0.8), NO),
        (None, (-0.5, 0.1), OPEN),
        (None, (-0.5, -0.1), NO),
    ],
)
@pytest.mark.parametrize(("direction", "null"), [(1, 0), (-1, 0), (-1, 50)])
def test_the_rule(reported, interval, expected, direction, null):
    low, high = sorted(null + direction * end for end in interval)
    reported = None if reported is None else null + direction * reported
    assert Check("", reported, (low + high) / 2, (low, high), 1, direction, null).verdict == expected


def test_one_check_refutes_a_claim_and_it_takes_all_to_bear_it_out():
    yes, no, unsure, absent = (
        Check("", 1, 1, (1, 1)),
        Check("", 1, -1, (-1, -1)),
        Check("", 1, 1),
        Check("", 1),
    )
    cases = ([yes, yes], [yes, no, absent], [yes, unsure], [yes, absent], [absent], [])
    assert list(map(overall, cases)) == [YES, NO, OPEN, OPEN, ABSENT, ABSENT]


@pytest.mark.parametrize(
    ("rows", "expected"), [(GOOD, YES), ([(1, 3, 3)] * 40, NO), (POOR, NO), (MIXED, OPEN)]
)
def test_gains(scored, rows, expected):
    assert verdict(scored({"ce": POOR, "da": rows}), "DA beats CE") == expected
    assert verdict(scored({"ce": POOR, "da": rows}), "DM beats DA") == ABSENT
    assert verdict(scored({"da": POOR, "dm": rows}), "DM beats DA") == expected
    noise = ("ss", "rn-word", "rn-sent", "ad-bridge")
    rivals = dict.fromkeys(("ce", *noise, "re-dp"), POOR)
    assert verdict(scored(rivals | {"dm": rows}), "every baseline") == expected
    assert verdict(scored(rivals | dict.fromkeys(noise, rows)), "noise baselines") == expected


def test_gains_in_other_domains_need_all_three_test_sets(scored):
    domains, rising = ("cweb-s.test", "cweb-g.test", "jfleg.test"), {"ce": POOR, "da": CAUTIOUS, "dm": GOOD}
    assert verdict(scored(rising, domains), "other domains") == YES
    assert verdict(scored(rising, domains), "DA beats CE") == ABSENT
    assert verdict(scored(rising, domains[:1]), "other domains") == OPEN
    assert verdict(scored(rising | {"dm": POOR}, domains), "other domains") == NO


def test_a_gain_in_one_seed_of_three_is_inconclusive(scored, make_score):
    results = scored({"ce": POOR, "da": GOOD})
    results.scores.update({("conll14", "da", seed): make_score(POOR) for seed in (2, 3)})
    assert verdict(results, "DA beats CE") == OPEN


def test_a_row_has_the_papers_number_and_ours_but_none_of_the_papers_for_bea_dev(scored):
    frame = claims(scored({"ce": POOR, "da": GOOD}, ("conll14", "bea.dev"))).frame.query(
        "claim == 'DA beats CE'"
    )
    assert frame[["measured", "low", "high"]].to_numpy().tolist() == [[50] * 3] * 2
    assert frame.reported.iloc[0] == pytest.approx(66.3 - 65.4) and frame.reported.isna().iloc[1]


@pytest.mark.parametrize(("rows", "expected"), [(CAUTIOUS, YES), (GOOD, NO), (MIXED, OPEN)])
def test_precision_must_rise_and_recall_fall(scored, rows, expected):
    assert verdict(scored({"ce": POOR, "da": rows, "dm": rows}), "precision") == expected


@pytest.mark.parametrize(
    ("rows", "expected"), [(GOOD[:20] + POOR[20:], YES), (POOR[:20] + GOOD[20:], NO), (MIXED, OPEN)]
)
def test_the_gain_must_be_larger_in_the_last_bucket(scored, rows, expected):
    assert verdict(scored({"ce": POOR, "dm": rows}), "grows") == expected


@pytest.mark.parametrize(
    ("n", "wrong", "expected"), [(1000, (500, 900), YES), (1000, (900, 500), NO), (4, (2, 3), OPEN)]
)
def test_lower_ranks(scored, n, wrong, expected):
    density = {f"bs-{rank}": Density(n, count, count) for rank, count in enumerate(wrong, 1)}
    assert verdict(replace(scored({"ce": POOR}), density=density), "Lower beam") == expected


@pytest.mark.parametrize(
    ("ends", "expected"),
    [((0.7, 0.72, 0.74), YES), ((0.3, 0.32, 0.34), NO), ((0.4, 0.6, 0.8), OPEN), ((0.9,), OPEN)],
)
def test_the_scorer_needs_seeds_that_agree(scored, ends, expected):
    logs = [[{"probabilities": [1 - p, p]} for p in [0.5] * 9 + [end]] for end in ends]
    histories = {("dm", seed): History(1.0, {"scorer": log}) for seed, log in enumerate(logs)}
    results = replace(scored({"dm": POOR}), histories=histories)
    assert verdict(results, "scorer") == expected
    assert claims(results).frame.measured.dropna().tolist() == pytest.approx([sum(ends) / len(ends) - 0.5])


@pytest.mark.parametrize(
    ("over_ce", "over_dm", "expected"), [(90, 10, YES), (27, 10, NO), (90, 90, NO), (90, 45, OPEN)]
)
def test_win_ratios(scored, over_ce, over_dm, expected):
    others = ("ss", "rn-word", "rn-sent")
    ratios = [WinRatio(system, "ce", 1, "all", over_ce, 100, -1, -1) for system in ("dm", *others)]
    ratios += [WinRatio(system, "dm", 1, "all", over_dm, 100, -1, -1) for system in others]
    assert verdict(replace(scored({"ce": POOR}), win_ratios=ratios), "win ratio") == expected


@pytest.mark.parametrize(
    ("test", "corpus", "own", "cause"),
    [
        ("sample.test", "sample.train", "", "fine-tuned on sample.train"),
        ("conll14", "mine", "mine", "fine-tuned on mine"),
        ("conll14", "wi.train", "wi.train", "fine-tuned on wi.train"),
        ("conll14", "wi.train", "conll14", "none of the paper's test sets"),
        ("conll13", "wi.train", "", "none of the paper's test sets"),
        ("conll14", "", "", "do not say what it was trained on"),
    ],
)
def test_a_run_on_other_data_gives_no_verdict_on_the_paper(scored, test, corpus, own, cause, tmp_path):
    record = {"settings": {"finetune": {"corpora": [corpus]}, "corpora": [{"name": own}]}} if corpus else {}
    results = replace(scored({"ce": POOR, "da": GOOD, "dm": POOR}, (test,)), record=Record(**record))
    assert verdict(results, "DA beats CE") == "holds in this run"
    assert verdict(results, "DM beats DA") == "fails in this run"
    for path in claims(results).save(tmp_path):
        text = path.read_text(encoding="utf-8")
        assert (
            "This run is no evidence about the paper" in text and cause in text and "reproduced" not in text
        )


def test_one_bare_failure_among_many_checks_does_not_refute_a_claim():
    def check(mean):
        draws = np.random.default_rng(0).normal(mean, 1, 100_000)
        return Check("", None, mean, tuple(np.quantile(draws, [0.025, 0.975])), plausible=draws)

    # One-sided, z = 2.2 has p = 0.014, and z = 3.2 has 0.0007. Twelve checks need 0.025 / 12 = 0.0021.
    assert overall(corrected([check(-2.2)])) == NO
    assert overall(corrected([check(-2.2), *[check(0)] * 11])) == OPEN
    assert overall(corrected([check(-3.2), *[check(0)] * 11])) == NO
    assert overall(corrected([check(2.2), check(3.2)])) == YES
    assert overall(corrected([check(2.2), check(2.2)])) == OPEN
