"""A profile's [[recipe]], from its file to the table that `gec-eb reproduce` ends with."""

import subprocess
import sys

import pandas as pd
import pytest

from gec_eb_lib import scoring
from gec_eb_lib.cli.main import main
from gec_eb_lib.errors import GecError
from gec_eb_lib.experiment import Experiment
from gec_eb_lib.experiment.plan import plan
from gec_eb_lib.profiles import load_profile, make_profile

TINY = """
extends = "best"
beam = 2
model = { size = "tiny", vocabulary_size = 300 }
base = [{ batch_tokens = 128, learning_rate = 3e-3, epochs = 20 }]  # one would round to 0 seconds
partners = [{ name = "flan-t5", model = { family = "bart", vocabulary_size = 70 }, learning_rate = 2e-3 }]
data = { train = "pairs.tsv", raw = false, held_out = 0.2 }
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipe")
    (folder / "pairs.tsv").write_text("".join(f"He go home {i} .\tHe goes home {i} .\n" for i in range(40)))
    (folder / "mine.toml").write_text(TINY)
    return folder


@pytest.mark.filterwarnings("ignore::gec_eb_lib.errors.GecWarning")
@pytest.mark.slow
def test_our_recipe_runs_on_a_user_s_data_and_model(folder, capsys):
    options = ["--profile", str(folder / "mine.toml"), "--out", str(folder / "run")]
    done = subprocess.run(
        [sys.executable, "-m", "gec_eb_lib", "reproduce", *options], capture_output=True, text=True
    )
    assert done.returncode == 0 and done.stdout.startswith("The best recipe"), done.stderr
    assert [path.name for path in (folder / "run/notebooks").glob("*.ipynb")] == ["best_recipe.ipynb"]

    experiment = Experiment(folder / "mine.toml", folder / "run")
    frame, (test,) = pd.read_csv(folder / "run/figures/best_recipe.csv"), experiment.profile.tests
    assert len(frame) == len(load_profile("best").recipe) and (frame.minutes > 0).all()
    for row, system in enumerate(("flan-t5", "base")):
        direct = scoring.score("m2", experiment.outputs(test, system), experiment.corpus(test))
        assert frame.precision[row] == pytest.approx(100 * direct.summary()["precision"], abs=1e-4)
    assert main(["reproduce", "--dry-run", *options]) == 0
    listed = capsys.readouterr().out
    assert "to do" not in listed and "flan-t5: training on" in listed


def test_a_recipe_that_ends_at_its_base_gives_it_all_the_data_and_cannot_fine_tune(folder):
    experiment = Experiment(folder / "mine.toml", folder / "unused")
    profile = experiment.profile
    assert profile.spec(profile.base[0].corpora[0]).split == (0.4, 1.0)
    for ask in (lambda: experiment.fine_tune("ce", 1), lambda: plan(experiment.space, ["ce"], [1])):
        with pytest.raises(GecError, match=r"no `corpora` in \[finetune\]"):
            ask()


def test_a_recipe_s_notebook_follows_those_of_its_methods():
    profile = make_profile(extends="smoke", recipe=[{"label": "DM", "system": "dm"}])
    steps = Experiment(profile, seeds=2).plan(recipe=True)
    assert [step.notebook.name for step in steps[-2:]] == ["11_examples", "best_recipe"]
    assert steps[-1].notebook.parameters == {"seeds": [2]}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"recipe": [{"system": "ce"}]}, "needs the key 'label'"),
        ({"recipe": [{"label": "a"}, {"label": "a "}]}, "step 2 .* `label` of its own"),
        ({"recipe": [{"label": "a", "system": "ss"}]}, "step 1 .* unknown system 'ss'.* in `methods`"),
        ({"recipe": [{"label": "a", "system": "dm-ensemble"}], "ensembles": ["dm"]}, "two or more `seeds`"),
        ({"recipe": [{"label": "a", "system": "vote"}]}, "a vote needs `partners`"),
        ({"recipe": [{"label": "a", "threshold": 0.5}]}, "threshold is 0.5, but must be true or false"),
        ({"recipe": [{"label": "a", "threshold": True}], "dev": ""}, "needs a dev set"),
        ({"recipe": [{"label": "a", "threshold": True}], "beam": 1}, "`beam` of 2 or more"),
    ],
)
def test_a_step_that_cannot_be_measured_stops_at_once(keys, message):
    with pytest.raises(GecError, match=message):
        make_profile(extends="smoke", **keys)
