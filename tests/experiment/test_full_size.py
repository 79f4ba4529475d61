"""The `paper` and `gpu` profiles: a few updates at full size, on made-up files in the real formats."""

import json
import math
import os
import random
import shutil
from dataclasses import replace

import pytest
import torch

from gec_eb_lib.corpora.catalogue import corpus_paths
from gec_eb_lib.experiment import Experiment
from gec_eb_lib.experiment.base_model import base_stages
from gec_eb_lib.models.backends.locating import cached_config
from gec_eb_lib.models.backends.opening import open_any
from gec_eb_lib.profiles import load_profile
from gec_eb_lib.profiles.checks import check_profile
from gec_eb_lib.runtime.hardware import Hardware, return_freed_memory
from gec_eb_lib.text.alignment import has_spacy_model

pytestmark = pytest.mark.skipif(not has_spacy_model(), reason="both profiles need ERRANT")

NOUNS = ["bus", "train", "shop", "film", "class", "boat", "game", "show", "park", "bank", "pool", "gate"]
EDIT = "A 2 3|||R:VERB:SVA|||opens|||REQUIRED|||-NONE-|||0"


def stand_in(path, rng):
    """Each sentence is "The NOUN open .", which should be "The NOUN opens ."."""
    if path.suffix == ".m2":
        return "".join(f"S The {noun} open .\n{EDIT}\n\n" for noun in NOUNS)
    if path.suffix == ".json":
        essays = [(f"The {noun} open.", len(noun) + 5) for noun in NOUNS]
        rows = [
            {"id": f"{path.stem}-{i}", "text": text, "edits": [[0, [[at, at + 4, "opens"]]]]}
            for i, (text, at) in enumerate(essays)
        ]
        return "".join(json.dumps(row) + "\n" for row in rows)
    if "sentence_pairs" in path.name:  # untokenised, unquoted, and with enough made-up nouns to fill the BPE
        nouns = ["".join(rng.choices("abcdefghiklmnoprstuw", k=7)) for _ in range(800)]
        return "".join(f'"The {noun} open.\t"The {noun} opens.\n' for noun in nouns)
    if path.suffix == ".tsv":
        return "".join(f"The {noun} open .\tThe {noun} opens .\n" for noun in NOUNS)
    return "".join(f"The {noun} open{'s' * ('.ref' in path.name)} .\n" for noun in NOUNS)


@pytest.fixture
def with_stand_ins(tmp_path, monkeypatch):
    def load(name):
        if name == "paper":
            pytest.importorskip("fairseq")
        profile, rng = load_profile(name), random.Random(0)
        for path in dict.fromkeys(p for c in profile.used_corpora for p in corpus_paths(profile.spec(c))):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(stand_in(path, rng))
        return profile

    monkeypatch.setenv("GEC_EB_DATA", str(tmp_path / "corpora"))
    yield load
    shutil.rmtree(tmp_path / "run", ignore_errors=True)
    return_freed_memory()


def shortened(profile):
    """Only the amount of work changes: not the model, the optimiser, the candidates or the corpora."""
    base = tuple(replace(stage, max_updates=2, batch_tokens=24) for stage in profile.base)
    finetune = replace(profile.finetune, max_updates=2, batch_tokens=12, max_sentences=3)
    reweighting = replace(profile.reweighting, dev_sentences=1, min_blocks=1)
    return replace(profile, base=base, finetune=finetune, reweighting=reweighting)


@pytest.mark.parametrize("name", ["paper", "gpu"])
def test_a_profile_can_start_and_reports_no_set_that_it_learns_from(name, with_stand_ins):
    profile = with_stand_ins(name)
    check_profile(profile)
    assert len({profile.for_system(system)[0] for system in profile.methods}) == 8


def test_the_paper_profile_holds_tables_11_and_12():
    profile = load_profile("paper")
    stages = [*profile.base, profile.finetune]
    assert [(s.learning_rate, s.warmup) for s in stages] == [(3e-4, 8000), (3e-5, 4000), (3e-5, 4000)]
    assert {(s.schedule, s.beta2, s.dropout) for s in stages} == {("inverse_sqrt", 0.98, 0.3)}
    assert [profile.dev_for(test) for test in ("conll14", "bea.test")] == ["conll13", "bea.dev"]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "n_parameters"), [("paper", 207_077_376), ("gpu", 139_420_416)])
def test_every_stage_runs_at_full_size(name, n_parameters, with_stand_ins, tmp_path, monkeypatch):
    profile = shortened(with_stand_ins(name))
    if profile.model.name and os.environ.get("HF_HUB_OFFLINE") and not cached_config(profile.model.name):
        pytest.skip("needs the model hub")
    monkeypatch.setattr("gec_eb_lib.search.beam.length_limit", lambda *_: 6)  # random weights never stop
    experiment = Experiment(profile, tmp_path / "run", methods="dm", seeds=1)
    histories = [*experiment.train_base(), experiment.fine_tune("dm", 1)]
    for stage, history in zip([*profile.base, profile.finetune], histories, strict=True):
        rows = history.logs["updates"]
        assert [row["rate"] for row in rows] == pytest.approx(
            [n * stage.learning_rate / stage.warmup for n in (1, 2)]
        )
        assert all(0 < row["loss"] < math.inf for row in rows)
    assert [len(row["rewards"]) for row in histories[-1].logs["scorer"]] == [5, 5]
    assert len(experiment.outputs("conll14", "dm", 1)) == len(NOUNS)
    assert "m2" in str(experiment.score("conll14", "dm", 1).signature)

    start = base_stages(Experiment(profile, tmp_path / "run", "ce").space)[-1].folder
    before, after = (
        list(open_any(folder, Hardware()).module.parameters())
        for folder in (start, experiment.model_folder("dm", 1))
    )
    assert sum(map(torch.numel, after)) == n_parameters
    assert sum(not torch.equal(a, b) for a, b in zip(before, after, strict=True)) > 0.5 * len(after)
