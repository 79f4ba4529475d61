import shutil

import pytest

from gec_eb_lib.correcting import Corrector, export
from gec_eb_lib.correcting.locating import locate
from gec_eb_lib.errors import GecError
from gec_eb_lib.experiment import Experiment
from gec_eb_lib.results.model_index import read_index

PROFILE = """
extends = "smoke"
methods = ["ce", "gentle"]
seeds = [2, 3]
dev = ""
tests = ["theirs"]
base = [{ corpora = ["mine"] }, { corpora = ["mine"], epochs = 2 }]
corpora.mine = { files = ["mine.tsv"], tokenisation = "plain" }
corpora.theirs = { files = ["theirs.tsv"] }
model = { backend = "transformers", vocabulary_size = 60 }
finetune = { corpora = ["mine"], epochs = 2, batch_tokens = 1 }
augmentation.alignment = "plain"
systems.gentle = { method = "ce", finetune = { learning_rate = 1e-5 } }
"""


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("located")
    (folder / "mine.tsv").write_text("She go home .\tShe goes home .\nIt rain .\tIt rains .\n")
    (folder / "theirs.tsv").write_text("We is here .\tWe are here .\n")
    (folder / "p.toml").write_text(PROFILE)
    experiment = Experiment(folder / "p.toml", folder / "run")
    for system in ("ce", "gentle"):
        for seed in (2, 3):
            experiment.fine_tune(system, seed)
    experiment.results()
    return experiment


@pytest.mark.parametrize(
    ("method", "seeds", "runs"),
    [
        ("", "", [("ce", 2)]),
        ("base", "", [("base", 2)]),
        ("base", 3, [("base", 3)]),
        ("Gentle", 3, [("gentle", 3)]),
        ("ce", "2,3", [("ce", 2), ("ce", 3)]),
    ],
)
def test_a_run_folder_gives_the_models_that_its_experiment_would(experiment, method, seeds, runs):
    found = locate([experiment.out], method, seeds)
    assert [model.name for model in found] == [str(experiment.model_folder(*run)) for run in runs]


@pytest.mark.parametrize(("method", "seed"), [("dm", ""), ("ce", 1)])
def test_a_wrong_choice_says_what_the_folder_holds(experiment, method, seed):
    with pytest.raises(GecError, match=r"It holds base, ce \(seed 2,3\), gentle \(seed 2,3\)"):
        locate([experiment.out], method, seed)


def test_models_are_found_without_the_results(experiment, tmp_path):
    run = shutil.copytree(experiment.out, tmp_path / "run", ignore=shutil.ignore_patterns("results"))
    for asked, (system, seed) in {"": ("ce", 2), "gentle": ("gentle", 2), "base": ("base", 2)}.items():
        assert locate([run], asked)[0].name == str(run / "cache" / experiment.model_folder(system, seed).name)


def test_a_model_keeps_the_tokenisation_that_it_was_trained_on(experiment, tmp_path):
    export(experiment.out, tmp_path / "model", "gentle")
    for name in (experiment.out, experiment.model_folder(), tmp_path / "model"):
        assert Corrector(name).style == "plain"


def test_what_is_no_model_is_named_before_anything_loads(experiment, tmp_path):
    (tmp_path / "cache").mkdir()
    for arguments, message in [
        ([[tmp_path]], "no trained model yet"),
        ([[tmp_path / "typo"]], "no such folder"),
        ([[experiment.out / "results"]], "results but no weights"),
        ([[experiment.model_folder()], "ce"], "choose among a run folder's"),
        ([[""]], "name a model"),
    ]:
        with pytest.raises(GecError, match=message):
            locate(*arguments)


def test_a_base_model_is_listed_under_its_own_seed_alone(experiment):
    assert [seed for name, seed in read_index(experiment.out) if name == "base"] == [2, 3]


def test_a_corrector_lays_its_weights_out_once(experiment):
    corrector = Corrector(experiment.out)
    layer = corrector.models[0].module.lm_head
    if "forward" not in vars(layer):
        pytest.skip("this processor has no such kernels")
    laid_out, first = layer.forward, corrector.correct("She go home.")
    assert corrector.correct("She go home.") == first and layer.forward is laid_out
