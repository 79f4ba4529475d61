from dataclasses import replace

import pytest

from gec_eb_lib.analysis.thresholds import Sweep
from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.merging import merge_results
from gec_eb_lib.results import Results
from gec_eb_lib.results.records import Density, History, Record, RunRecord, TestSet
from gec_eb_lib.runtime.files import shipped
from gec_eb_lib.scoring import Score, Signature

FINGERPRINTS = dict.fromkeys(["system base", "system ce", "system dm", "test set t", "thresholds"], "a")


def run(system, seed, tp=1, weights="w", rate=1, changed=(), **parts):
    score = Score(Signature("m2", "gold", "annotated", "none", "v"), (((tp, 0, 1),),))
    return Results(
        "p",
        record=Record(settings={"reweighting": {"rate": rate}}),
        test_sets={"t": TestSet("T", "m2", [3], [2])},
        scores={("t", system, seed): score},
        runs={(system, seed): RunRecord(weights)},
        fingerprints=FINGERPRINTS | dict.fromkeys(changed, "b"),
        **parts,
    )


def test_runs_add_up_from_results_or_from_a_run_folder(tmp_path):
    merge_results(run("ce", 2), tmp_path / "all")
    run("dm", 1).save(tmp_path / "run/results")
    merged = merge_results(tmp_path / "run", tmp_path / "all")
    assert merged == Results.load(tmp_path / "all")
    assert list(merged.scores) == [("t", "ce", 2), ("t", "dm", 1)]
    assert merge_results(tmp_path / "all", tmp_path / "run") == Results.load(tmp_path / "run") == merged


def test_other_settings_are_refused_by_name_or_set_aside(tmp_path):
    folder, new = tmp_path / "all", run("dm", 2, rate=5, changed=["system dm"])
    merge_results(run("ce", 1), folder)
    before = merge_results(run("dm", 1), folder)
    with pytest.raises(GecError, match=r"other settings or data: system dm \(reweighting.rate: 1, now 5\)"):
        merge_results(new, folder)
    assert Results.load(folder) == before
    with pytest.warns(GecWarning, match="system dm"):
        assert list(merge_results(new, folder, tmp_path / "old").scores) == [("t", "ce", 1), ("t", "dm", 2)]
    assert [Results.load(copy) for copy in (tmp_path / "old").iterdir()] == [before]


def test_a_setting_that_no_stored_result_depends_on_may_change(tmp_path):
    merge_results(run("ce", 1), tmp_path / "all")
    assert len(merge_results(run("dm", 1, changed=["system dm"]), tmp_path / "all").scores) == 2


def test_a_system_that_the_new_profile_lacks_stays_only_while_nothing_else_changes(tmp_path):
    merge_results(replace(run("mine", 1), fingerprints=FINGERPRINTS | {"system mine": "a"}), tmp_path / "all")
    assert ("t", "mine", 1) in merge_results(run("ce", 1), tmp_path / "all").scores
    with pytest.raises(GecError, match="system mine"):
        merge_results(run("ce", 1, changed=["system dm"]), tmp_path / "all")


def test_results_without_fingerprints_are_never_taken_for_the_same(tmp_path):
    replace(run("ce", 1), fingerprints={}).save(tmp_path / "all")
    with pytest.raises(GecError, match="no fingerprints"):
        merge_results(run("dm", 1), tmp_path / "all")


def test_the_shipped_results_can_start_a_folder(tmp_path):
    ours = Results.load(shipped("data", "results", "laptop-short"))
    assert merge_results(ours, tmp_path / "all").scores == ours.scores


def test_a_run_that_was_trained_twice_keeps_the_numbers_of_one_model(tmp_path):
    sweeps = {("t", "ce", 1): Sweep([0.5], [[[0, [0, 0, 2]]]])}
    full = merge_results(run("ce", 1, tp=1, sweeps=sweeps), tmp_path / "all")
    assert merge_results(run("ce", 1, tp=2, weights="other"), tmp_path / "all") == full
    again = run("ce", 1, tp=3, weights="third", sweeps=sweeps)
    assert merge_results(again, tmp_path / "all") == again
    assert [again.score_at("t", "ce", 1, t).summary()["tp"] for t in (0, 0.5)] == [3, 0]
    with pytest.raises(GecError, match="no edit confidences of ce, seed 1, on the dev set of t"):
        again.score_at("t", "ce", 1, 0.5, on_dev=True)


def test_a_base_model_with_other_weights_is_pointed_out(tmp_path):
    merge_results(run("base", 0), tmp_path / "all")
    later = replace(run("ce", 1), runs={("ce", 1): RunRecord(), ("base", 0): RunRecord("other")})
    with pytest.warns(GecWarning, match="different weights"):
        merge_results(later, tmp_path / "all")


def test_rn_sents_density_is_summed_over_all_seeds_once(tmp_path):
    for seed in (1, 2, 2):
        history = History(1.0, {"sentences": [{"n_sentences": 10, "n_erroneous": seed, "n_edits": 3}] * 2})
        new = run("rn-sent", seed, changed=["system rn-sent"], histories={("rn-sent", seed): history})
        merged = merge_results(new, tmp_path / "all")
    assert merged.density == {"rn-sent": Density(40, 6, 12)}
