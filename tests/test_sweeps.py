"""Settings apart from the profile: `--set`, and the notebooks' `settings`."""

import subprocess
import sys

import pandas as pd
import pytest

from gec_eb_lib.correcting.locating import locate
from gec_eb_lib.errors import GecError
from gec_eb_lib.experiment import Experiment
from gec_eb_lib.profiles import load_profile
from gec_eb_lib.profiles.overrides import parse_settings
from gec_eb_lib.report import table3
from gec_eb_lib.runtime.files import shipped
from gec_eb_lib.systems import System

pytestmark = pytest.mark.filterwarnings("ignore:.*little in common", "error:.*under other settings")
PROFILE = """
methods = ["ce"]
beam = 2
precision = "float32"
model = { vocabulary_size = 60 }
base = [{ batch_tokens = 64 }]
finetune = { batch_tokens = 64 }
augmentation = { alignment = "plain", n_candidates = 2 }
data = { train = "pairs.tsv", raw = false, held_out = 0.2 }
systems.mine = { method = "mine.py:Mine", options = { weight = 1.0 } }
"""
METHOD = """
from dataclasses import replace
from gec_eb_lib.methods.ce import CrossEntropy

class Mine(CrossEntropy):
    def prepare(self, batch, update):
        return [replace(p, token_weights=(self.setup.options["weight"],) * len(p.target)) for p in batch]
"""


@pytest.fixture
def profile(tmp_path):
    (tmp_path / "pairs.tsv").write_text("".join(f"He go home {i} .\tHe goes home {i} .\n" for i in range(40)))
    (tmp_path / "mine.py").write_text(METHOD)
    (tmp_path / "mine.toml").write_text(PROFILE)
    return tmp_path / "mine.toml"


def measured(profile, settings, methods="ce"):
    experiment = Experiment(profile, profile.parent / "run", methods, settings=settings)
    experiment.run(experiment.plan())
    return experiment


def trained(experiment):
    return {
        path.name for kind in ("base", "ce", "da", "own") for path in experiment.out.glob(f"cache/{kind}-*")
    }


def test_settings_are_read_as_people_type_them():
    typed = "beam=2 finetune.learning_rate=1e-4 seeds=[1, 2] methods=ce,da notice=Two, or 3 runs x.raw=False"
    expected = {"beam": 2, "finetune.learning_rate": 1e-4, "seeds": [1, 2], "methods": ["ce", "da"]}
    assert parse_settings(typed) == expected | {"notice": "Two, or 3 runs", "x.raw": False}
    assert parse_settings({"finetune": {"epochs": 2}, "beam": 1}) == {"finetune.epochs": 2, "beam": 1}


def test_any_key_can_be_set_and_the_rest_stays():
    plain = load_profile("paper")
    changed = load_profile(
        "paper", "base.2.epochs=3 base.warmup=7 devs.jfleg.test=conll13 systems.rn-sent.finetune.epochs=2"
    )
    assert [(stage.epochs, stage.warmup) for stage in changed.base] == [(1, 7), (3, 7)]
    assert changed.devs == plain.devs | {"jfleg.test": "conll13"}
    assert changed.for_system("rn-sent")[1].finetune.epochs == 2
    assert (changed.name, changed.notice, changed.finetune) == (plain.name, plain.notice, plain.finetune)
    assert load_profile("demo", "model.size=tiny").model.name == ""


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("finetune.learnig_rate=1", "did you mean 'learning_rate'"),
        ("beam=wide", "must be a whole number"),
        ("beam", "a setting is KEY=VALUE"),
        ("beam=1 beam=2", "set twice"),
        ("base.2.epochs=1", r"has 1 of \[\[base\]\]"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(GecError, match=message):
        load_profile("demo", settings)


def test_a_row_is_tested_against_the_ce_that_shares_its_settings():
    present = ["ce", "ce@a=1", "ce@a=2", "dm@a=1@b=1", "dm@b=1"]
    assert [System(name).baselines(present).get("ce") for name in present] == [
        None,
        "ce",
        "ce",
        "ce@a=1",
        "ce",
    ]


def test_each_setting_keeps_a_row_and_shares_what_it_can(profile):
    plain = measured(profile, "")
    first, models = plain.results().scores, trained(plain)
    assert measured(profile, "beam=1").results() and trained(plain) == models
    # The second key is DA's alone, and the third changes nothing.
    measured(profile, "finetune.learning_rate=0.01 augmentation.loss_scale=0.5 beam=2", "ce,da").results()
    results = measured(profile, "").results()
    assert len(trained(plain) - models) == 2 and not (plain.out / "earlier-results").exists()
    assert first.items() <= results.scores.items()
    assert list(table3(results).frame.system) == [
        "Base",
        "Base, beam=1",
        "CE",
        "CE, beam=1",
        "CE, learning_rate=0.01",
        "DA, augmentation.loss_scale=0.5, learning_rate=0.01",
    ]
    assert results.runs["ce@finetune.learning_rate=0.01", 1].settings["finetune"]["learning_rate"] == 0.01
    fast = Experiment(profile, plain.out, settings="finetune.learning_rate=0.01")
    for method, experiment in {"ce": plain, "ce@finetune.learning_rate=0.01": fast}.items():
        assert locate([plain.out], method)[0].name == str(experiment.model_folder("ce"))


def test_a_method_of_one_s_own_reads_its_options_and_weighs_tokens(profile):
    experiment = measured(profile, "systems.mine.options.weight=0.5", "ce,mine")
    results = experiment.results()
    ce, mine = (
        results.histories[name, 1].logs["updates"][0]["loss"]
        for name in ("ce", "mine@systems.mine.options.weight=0.5")
    )
    assert mine == pytest.approx(ce / 2, rel=1e-3) and "mine, weight=0.5" in table3(results).text()


@pytest.mark.slow
def test_two_papermill_jobs_at_once_end_in_one_table(profile):
    def job(rate):
        typed = {"profile": profile, "out": "run", "settings": f"finetune.learning_rate={rate}"}
        options = [str(word) for item in typed.items() for word in ("-p", *item)]
        command = [
            sys.executable,
            "-m",
            "papermill",
            shipped("notebooks", "05_table3.ipynb"),
            f"{rate}.ipynb",
        ]
        return subprocess.Popen([*command, *options], cwd=profile.parent)

    assert [each.wait() for each in [job(0.001), job(0.002)]] == [0, 0]
    table = pd.read_csv(profile.parent / "run/figures/table3.csv")
    assert list(table.system) == ["Base", "CE, learning_rate=0.001", "CE, learning_rate=0.002"]
    assert len(list(profile.parent.glob("run/cache/base-*"))) == 1
