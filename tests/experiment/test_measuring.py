import lzma
import shutil
import zipfile
from dataclasses import replace

import pytest

from gec_eb_lib.errors import GecError
from gec_eb_lib.experiment import Experiment
from gec_eb_lib.experiment.workload import relative_costs
from gec_eb_lib.merging import merge_results
from gec_eb_lib.profiles import load_profile
from gec_eb_lib.results import Results
from gec_eb_lib.search.decoders import RIVALS_MARGIN
from gec_eb_lib.search.decoding import decode

pytestmark = pytest.mark.filterwarnings("ignore:.*little in common")  # true of so tiny a model

FILES = {
    "near.tsv": "He have a dog .\tHe has a dog .\n",
    "far.tsv": "They was late .\tThey were late .\nI likes tea .\tI like tea .\n",
    "extra.tsv": "We is here .\tWe are here .\n",
    "blind.txt": "You was there .\nIt snow .\nShe sing .\n",
}
PROFILE = """
extends = "tiny.toml"
seeds = [1, 2]
share_base = true
dev = "near"
extra_tests = ["extra"]
submissions = ["blind"]
ensembles = ["ce"]
devs = { extra = "far" }
corpora.near = { files = ["near.tsv"], label = "Near" }
corpora.far = { files = ["far.tsv"] }
corpora.extra = { files = ["extra.tsv"], metric = "gleu" }
corpora.blind = { files = ["blind.txt"], format = "text" }
systems.fast = { method = "ce", label = "Fast CE", finetune = { learning_rate = 0.01 } }
"""


@pytest.fixture(scope="module")
def profile(tiny_profile):
    for name, text in (FILES | {"full.toml": PROFILE}).items():
        tiny_profile.with_name(name).write_text(text)
    return load_profile(tiny_profile.with_name("full.toml"))


@pytest.fixture(scope="module")
def out(profile, tmp_path_factory):
    """Measured one run at a time, as the notebooks do it."""
    folder = tmp_path_factory.mktemp("run")
    for system, seed in [("base", 0), ("ce", 2), ("dm", 1), ("ce", 1)]:
        experiment = Experiment(profile, folder, "" if system == "base" else system, seed or "")
        experiment.measure(system, seed)
        experiment.results()
    return folder


def test_each_run_is_scored_where_the_profile_says(out):
    results = Results.load(out)
    first, later = [("base", 0), ("ce", 1), ("dm", 1)], [("ce", 2), ("ce-ensemble", 0)]
    scored = {("mine", *run) for run in first + later} | {("extra", *run) for run in first}
    assert set(results.scores) == set(results.sweeps) == scored
    devs = {({"mine": "near", "extra": "far"}[test], *run) for test, *run in scored}
    assert set(results.dev_scores) == set(results.dev_sweeps) == devs
    assert set(results.exposure) == {("mine", *run) for run in [*first, ("ce", 2)]}
    assert [test_set.dev for test_set in results.test_sets.values()] == ["Near", "far"]
    assert len(results.score_at("extra", "dm", 1, 0.5, on_dev=True).statistics) == 2
    assert results.system("fast").label == "Fast CE"


def test_only_a_method_that_learns_from_dev_is_trained_for_each_dev_set(profile, out):
    folder = Experiment(profile, out).model_folder
    assert folder("ce", 1, "extra") == folder("ce", 1) and folder("dm", 1, "extra") != folder("dm", 1)
    assert Experiment(profile, out, dev="far").model_folder("dm", 1) == folder("dm", 1, "extra")


def test_the_ensemble_is_of_the_profiles_seeds_and_stores_total_log_probabilities(profile, out):
    experiment = Experiment(profile, out, seeds=2)
    members, sources = [experiment.model("ce", seed) for seed in (1, 2)], ["She go home .", "It rains ."]
    stored = experiment.builder("ce-ensemble").outputs(0, "mine").content()
    direct, alone = (decode(each, sources, 2, True, margin=RIVALS_MARGIN) for each in (members, members[1]))
    assert direct != alone
    for (text, total), (expected, mean) in zip(stored["hypotheses"][0], direct[0], strict=True):
        assert (text, total) == (expected, pytest.approx(mean * len(members[0].vocabulary.encode(text))))
    with pytest.raises(GecError, match="two or more `seeds`"):
        Experiment(replace(profile, seeds=(1,)), out).score("mine", "ce-ensemble")


def test_an_ensemble_records_the_weights_of_its_members(out):
    runs = Results.load(out).runs
    members = [{"seed": seed, "weights": runs["ce", seed].weights} for seed in (1, 2)]
    assert runs["ce-ensemble", 0].members == members and members[0]["weights"] != members[1]["weights"]


def test_a_submission_is_a_zip_of_one_file_with_a_line_for_each_sentence(profile, out):
    names = sorted(path.name for path in (out / "submissions").glob("[!.]*"))
    assert names == ["blind-ce-ensemble.zip", "blind-ce-seed1.zip", "blind-dm-seed1.zip"]
    with zipfile.ZipFile(out / "submissions" / names[2]) as archive:
        assert archive.namelist() == ["blind-dm-seed1.txt"]
        lines = archive.read("blind-dm-seed1.txt").decode().split("\n")
    assert lines == [*Experiment(profile, out).outputs("blind", "dm", 1), ""] and len(lines) == 4


def test_each_run_records_the_machine_that_trained_it(profile, out, tmp_path, monkeypatch):
    shutil.copytree(out / "cache", tmp_path / "cache")
    monkeypatch.setattr("gec_eb_lib.runtime.hardware.Hardware.describe", lambda _: "a later machine")
    experiment = Experiment(profile, tmp_path, "ce,fast", 1)
    seconds = experiment.fine_tune("fast", 1).seconds
    runs = experiment.results().runs
    ce, fast = runs["ce", 1], runs["fast", 1]
    assert fast.hardware == "a later machine" != ce.hardware and fast.seconds == seconds
    assert [run.settings["finetune"]["learning_rate"] for run in (ce, fast)] == [1e-3, 0.01]
    assert ce.weights != fast.weights and ce.base_weights == runs["base", 0].weights
    assert {"mine", "near", "sample.train"} <= set(ce.data) and "torch" in ce.versions


def test_models_from_two_machines_meet_in_table_7(profile, out, tmp_path):
    elsewhere = Experiment(profile, tmp_path / "run", "ss", 1)
    elsewhere.measure("ss", 1)
    assert elsewhere.results().win_ratios == []
    merged = merge_results(tmp_path / "run", shutil.copytree(out / "results", tmp_path / "all"))
    assert set(merged.scores) > set(Results.load(out).scores)
    together = Experiment(profile, tmp_path / "run", "ce,ss,dm", 1).win_ratios(1)
    assert merged.win_ratios == together
    assert {(r.model_b, r.model_a) for r in together} == {("ss", "ce"), ("dm", "ce"), ("ss", "dm")}


def test_results_hold_no_text_of_the_corpora(out):
    numbers = lzma.decompress((out / "results/numbers.json.xz").read_bytes()).decode()
    stored = (out / "results/results.json").read_text() + numbers
    assert not any(words in stored for words in ("go home", "a dog", "likes tea", "It snow"))


def test_the_plan_prices_what_each_run_does(profile):
    steps = Experiment(profile, methods="ce,fast,dm").plan()
    cost = {notebook.label: cost for notebook, cost in relative_costs(profile, steps).items()}
    ce, fast, dm = ([cost[f"04_fine_tuning-{s}-seed{seed}"] for seed in (1, 2)] for s in ("ce", "fast", "dm"))
    assert ce[0] == fast[0] > fast[1]  # the first seed has further test sets
    assert ce[1] > fast[1]  # the ensemble follows the last seed
    assert dm[0] - fast[0] > 2 * (dm[1] - fast[1])  # a second DM, for the second dev set
