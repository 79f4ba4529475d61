import shutil
import tracemalloc
from dataclasses import replace
from itertools import islice

import pytest
import torch

from gec_eb_lib.corpora.catalogue import CorpusSpec
from gec_eb_lib.errors import GecWarning
from gec_eb_lib.experiment import Experiment, analyses, base_model
from gec_eb_lib.merging import merge_results
from gec_eb_lib.profiles import load_profile
from gec_eb_lib.report import table3
from gec_eb_lib.results import Results
from gec_eb_lib.results.records import Density
from gec_eb_lib.runtime.hardware import Hardware
from gec_eb_lib.settings import ModelSettings, Stage
from tests.tiny import tiny_model


def made(out):
    return {path.parent.name: path.stat().st_mtime_ns for path in out.glob("cache/*/manifest.json")}


def kinds(names):
    return sorted(name.rpartition("-")[0] for name in names)


@pytest.mark.parametrize(
    "model", [ModelSettings(family="bart"), ModelSettings("fairseq")], ids=["bart", "fairseq"]
)
def test_every_method_runs_from_corpus_to_score(tiny_profile, tmp_path, model):
    if model.backend == "fairseq":
        pytest.importorskip("fairseq")
    profile = replace(load_profile(tiny_profile), model=replace(model, vocabulary_size=300))
    experiment = Experiment(profile, tmp_path, methods="ce,da,dm,dm-released")
    for system in experiment.profile.methods:
        experiment.score("mine", system, 1)
    experiment.win_ratios(1)
    experiment.results()
    results = Results.load(tmp_path)
    assert {system for _, system, _ in results.scores} == set(experiment.profile.methods)
    curves = [
        [row["loss"] for row in results.histories[s, 1].logs["updates"]] for s in experiment.profile.methods
    ]
    assert len({len(curve) for curve in curves}) == 1 and len({tuple(curve) for curve in curves}) == 4
    assert list(results.density) == ["train", "bs-1", "bs-2", "bs-3"]
    assert {(r.model_b, r.model_a) for r in results.win_ratios} >= {("da", "ce"), ("dm", "ce"), ("da", "dm")}


def test_only_what_a_change_touches_is_made_again(tiny_profile, tmp_path):
    profile = load_profile(tiny_profile)

    def run(profile):
        before, experiment = made(tmp_path), Experiment(profile, tmp_path)
        for system in ("ce", "dm"):
            experiment.fine_tune(system, 1)
        return kinds(name for name, _ in made(tmp_path).items() - before.items() if "record" not in name)

    assert run(profile) == ["base", "candidates", "ce", "dm", "fitted", "initial"]
    assert run(profile) == []
    assert run(replace(profile, name="other", finetune=replace(profile.finetune, accumulate=2))) == []
    assert run(replace(profile, reweighting=replace(profile.reweighting, scorer_steps=1))) == ["dm"]
    assert run(replace(profile, finetune=replace(profile.finetune, learning_rate=1e-4))) == ["ce", "dm"]


def test_results_never_mix_settings(tiny_profile, tmp_path):
    profile = load_profile(tiny_profile)
    Experiment(profile, tmp_path).score("mine", "ce", 1)
    assert list(Experiment(profile, tmp_path).results().scores) == [("mine", "ce", 1)]
    changed = replace(profile, finetune=replace(profile.finetune, dropout=0.1))
    with pytest.warns(GecWarning, match="finetune.dropout: 0.0, now 0.1"):
        assert Experiment(changed, tmp_path).results().scores == {}
    (earlier,) = (tmp_path / "earlier-results").iterdir()
    assert list(Results.load(earlier).scores) == [("mine", "ce", 1)]


def test_results_outlive_the_weights(tiny_profile, tmp_path):
    for system, seed in [("ss", 2), ("ce", 1)]:
        shutil.rmtree(tmp_path / "cache", ignore_errors=True)
        experiment = Experiment(tiny_profile, tmp_path, system, seed)
        experiment.score("mine", system, seed)
        experiment.results()
    assert list(Results.load(tmp_path).scores) == [("mine", "ss", 2), ("mine", "ce", 1)]


def test_runs_add_up_across_the_precisions_that_auto_chooses(tiny_profile, tmp_path, monkeypatch):
    profile = replace(load_profile(tiny_profile), precision="auto", share_base=True)
    for seed, dtype in ((1, torch.float32), (2, torch.bfloat16)):
        monkeypatch.setattr(
            "gec_eb_lib.experiment.experiment.choose_hardware", lambda _, dtype=dtype: Hardware(dtype=dtype)
        )
        experiment = Experiment(profile, tmp_path / str(seed), "ce", seed)
        experiment.train_base()
        experiment.score("mine", "ce", seed)
        experiment.results()
    with pytest.warns(GecWarning, match="different weights"):
        merged = merge_results(tmp_path / "2", tmp_path / "1")
    assert list(merged.scores) == [("mine", "ce", 1), ("mine", "ce", 2)]
    assert "start from 2 base models" in table3(merged).text(200)
    assert "base models" not in table3(Results.load(tmp_path / "2")).text(200)
    pinned = Experiment(replace(profile, precision="bfloat16"), tmp_path / "2", "ce", 2).results
    with pytest.warns(GecWarning, match="precision: auto, now bfloat16"):
        pinned()


def test_a_damaged_model_is_noticed_and_remade(tiny_profile, tmp_path):
    weights = Experiment(tiny_profile, tmp_path).model_folder() / "model.safetensors"
    whole = weights.read_bytes()
    weights.write_bytes(whole[:-4] + b"oops")
    with pytest.warns(GecWarning, match="damaged"):
        Experiment(tiny_profile, tmp_path).model()
    assert weights.read_bytes() == whole


def test_a_streamed_stage_trains_and_holds_one_window(tiny_profile, tmp_path, monkeypatch):
    monkeypatch.setattr(base_model, "STREAM_WINDOW", 200)
    (tmp_path / "long.tsv").write_text(
        "".join(f"It rain on day {i % 7} .\tIt rains on day {i % 7} .\n" for i in range(8000))
    )
    stage, profile = (
        Stage(("long",), stream=True, max_updates=3, batch_tokens=200),
        load_profile(tiny_profile),
    )
    profile = replace(
        profile, base=(stage,), corpora=(*profile.corpora, CorpusSpec("long", (str(tmp_path / "long.tsv"),)))
    )
    assert len(Experiment(profile, tmp_path).train_base()[0].logs["updates"]) == 3

    model, space = tiny_model("t5"), Experiment(profile, tmp_path, "ce").space

    def peak_bytes(n_pairs):
        tracemalloc.start()
        pairs = (pair for batch in base_model.streamed_batches(space, model, stage) for pair in batch)
        assert sum(1 for _ in islice(pairs, n_pairs)) == n_pairs
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak_bytes(8000) < 1.5 * peak_bytes(800)


def test_density_by_hand():
    counted = analyses.density(["a b c", "a x c d", "c", "a b c"], ["a b c"] * 4)
    assert counted == Density(n_sentences=4, n_erroneous=2, n_edits=4)


def test_a_new_scorer_version_scores_again_and_decodes_nothing(tiny_profile, tmp_path, monkeypatch):
    Experiment(tiny_profile, tmp_path).score("mine")
    before = made(tmp_path)
    monkeypatch.setattr("gec_eb_lib.scoring.metrics.metric.RULES", "rules=next")
    assert "rules=next" in str(Experiment(tiny_profile, tmp_path).score("mine").signature)
    assert kinds(made(tmp_path).keys() - before.keys()) == ["score"]
