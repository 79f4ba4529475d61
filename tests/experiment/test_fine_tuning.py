import os
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from gec_eb_lib.errors import GecError
from gec_eb_lib.experiment import Experiment
from gec_eb_lib.experiment.base_model import to_pairs
from gec_eb_lib.experiment.fine_tuning import trained_model
from gec_eb_lib.models.likelihood import token_log_probs
from gec_eb_lib.profiles import load_profile

MINE = """
from __future__ import annotations
from dataclasses import dataclass
from gec_eb_lib.methods.da import DataAugmentation

@dataclass
class Options:
    share: float = 0.5

class Mine(DataAugmentation):
    def loss(self, batch):
        return Options().share * super().loss(batch)
"""
OWN = '[systems.x]\nmethod = "mine.py:Mine"\nneeds = ["candidates"]\n'


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("run")


@pytest.fixture
def space_with(tiny_profile, out, tmp_path):
    (tmp_path / "mine.py").write_text(MINE)

    def space(text=""):
        (tmp_path / "p.toml").write_text(f"extends = '{tiny_profile}'\n{text}")
        return Experiment(load_profile(tmp_path / "p.toml"), out, "ce").space

    return space


def key(space, system, **options):
    return trained_model(space, system, 1, **options).folder.name


def test_a_variant_shares_the_model_of_a_profile_with_the_same_settings(space_with):
    keys = "finetune.learning_rate = 1\nfinetune.max_sentences = 5\naugmentation.n_candidates = 2\n"
    named = 'model.name = "any"\n'  # from scratch, the vocabulary would follow the profile's own stage 3
    variant = space_with(f'{named}[systems.x]\nmethod = "dm"\n{keys}')
    assert key(variant, "x") == key(space_with(named + keys), "dm") != key(variant, "dm")


def test_a_key_holds_the_options_that_its_method_reads_and_no_others(space_with):
    systems = ["ce", "ss", "rn-word", "rn-sent", "ad-bridge", "da", "re-dp", "dm", "x"]
    before = {system: key(space_with(OWN), system) for system in systems}
    assert len(set(before.values())) == len(systems)
    for change, readers in {
        "baselines.decay = 5": ["ss", "rn-word", "rn-sent", "x"],
        "baselines.choice = 'bleu'": ["rn-sent", "x"],
        "baselines.bridge_warmup = 1": ["ad-bridge", "x"],
        "augmentation.mask_pads = false": ["da", "re-dp", "dm", "x"],
    }.items():
        space = space_with(f"{change}\n{OWN}")
        assert [system for system in systems if key(space, system) != before[system]] == readers


def test_another_dev_set_makes_another_dm_but_the_same_da(space_with):
    space = space_with()
    assert key(space, "dm", dev="sample.dev") == key(space, "dm") != key(space, "dm", dev="sample.test")
    assert key(space, "da", dev="sample.test") == key(space, "da")


def test_a_users_class_is_trained_and_keyed_by_its_source(space_with, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    space = space_with(OWN + OWN.replace("systems.x", "systems.y").replace(".py", ""))
    own, da = (trained_model(space, system, 1).content()["logs"]["updates"][0] for system in ("x", "da"))
    assert own["loss"] == pytest.approx(da["loss"] / 2, abs=1e-4)
    assert (before := key(space, "x")) == key(space, "y")
    (tmp_path / "mine.py").write_text(MINE.replace("0.5", "0.2"))
    assert key(space, "x") != before
    edited = trained_model(space, "y", 1).content()["logs"]["updates"][0]
    assert edited["loss"] == pytest.approx(da["loss"] / 5, abs=1e-4)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (MINE, r'builds on da: add `needs = \["candidates"\]` to \[systems.x\]'),
        ("class Mine: pass", "must subclass"),
        ("from gec_eb_lib.methods.re_dp import DeltaWeighting as Mine", "cannot build on re-dp"),
        ("\nclass Mine(Missing): pass", "mine.py, line 2: NameError"),
    ],
)
def test_a_class_that_cannot_train_is_named(space_with, tmp_path, source, message):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(GecError, match=message):
        trained_model(space_with('[systems.x]\nmethod = "mine.py:Mine"'), "x", 1).ensure()


def test_re_dp_weighs_each_pairs_own_candidates_once_for_each_base_model(space_with):
    space = space_with()
    space = replace(space, profile=replace(space.profile, share_base=True))
    first, second = (trained_model(space, "re-dp", seed) for seed in (1, 2))
    assert first.folder != second.folder and first.needs[-1].folder == second.needs[-1].folder
    fitted, minus, plus = (weights := first.needs[-1]).needs
    assert first.content()["logs"]["updates"] != trained_model(space, "da", 1).content()["logs"]["updates"]
    assert plus.needs[0].folder == minus.folder
    read = [sum(row["changed"] for row in theta.content()["logs"]["updates"]) for theta in (minus, plus)]
    assert read[0] > read[1] == 0

    def log_probs(model):
        pairs = to_pairs(model, space.pairs.examples(space.profile.finetune))
        rows = zip(pairs, fitted.content()["fitted"], strict=True)
        found = [token_log_probs(model, [p.source] * 3, [p.target] * 3, row) for p, row in rows]
        return np.array([[sum(values) for values in row] for row in found])

    deltas = log_probs(space.open(minus)) - log_probs(space.open(plus))
    raw = np.array([[(d < deltas).mean() + (d == deltas).mean() / 2 for d in row] for row in deltas])
    np.testing.assert_allclose(weights.content()["weights"], raw / raw.sum(1, keepdims=True), atol=0.03)
    assert np.ptp(weights.content()["weights"]) > 0.2


IN_EACH_PROCESS = """
import sys
from pathlib import Path
from gec_eb_lib.runtime import processes
from gec_eb_lib.experiment.fine_tuning import trained_model
from gec_eb_lib.experiment import Experiment
from gec_eb_lib.profiles import load_profile

space = Experiment(load_profile(sys.argv[1]), Path(sys.argv[2]), "ce").space
for system in sys.argv[3:]:
    trained_model(space, system, 1).ensure()
processes.leave()
"""


@pytest.mark.slow
def test_two_processes_train_each_baseline_as_one_does(space_with, tmp_path):
    systems = ["ss", "rn-word", "rn-sent", "ad-bridge", "re-dp"]
    one = space_with("[baselines]\ndecay = 1\ndecay_updates = 3\nbridge_warmup = 3\nbridge_similarity = 0")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    (tmp_path / "each.py").write_text(IN_EACH_PROCESS)
    torchrun = f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}"
    command = [sys.executable, *torchrun.split(), "each.py", "p.toml", "two", *systems]
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo", "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | loopback, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    two = Experiment(one.profile, tmp_path / "two", "ce").space
    for system in systems:
        assert trained_model(two, system, 1).exists()
        alone, shared = (trained_model(space, system, 1).content()["logs"] for space in (one, two))
        assert any(row["changed"] for row in alone["updates"]), system
        assert shared["updates"] == [pytest.approx(row, abs=1e-3) for row in alone["updates"]]
        assert shared.get("sentences") == alone.get("sentences")


def test_the_controls_change_what_they_say_and_no_more(space_with):
    noise = '[systems.noise]\nmethod = "da"\naugmentation.random_noise = true\n'
    space = space_with(noise + '[systems.uniform]\nmethod = "dm"\nreweighting.scorer_steps = 0\n')
    da, noisy, uniform = (
        trained_model(space, name, 1).content()["logs"] for name in ("da", "noise", "uniform")
    )
    for column, is_same in (("tokens", True), ("changed", True), ("loss", False)):
        assert ([r[column] for r in da["updates"]] == [r[column] for r in noisy["updates"]]) == is_same
    assert {p for row in uniform["scorer"] for p in row["probabilities"]} == {1 / 3}
    assert not any(row["rewards"] for row in uniform["scorer"])
