"""Each seed is a replicate, with a base model, candidates and a subset of its own."""

import pytest

from gec_eb_lib.experiment import Experiment
from gec_eb_lib.experiment.base_model import base_model
from gec_eb_lib.experiment.fine_tuning import candidates
from gec_eb_lib.profiles import make_profile

pytestmark = pytest.mark.filterwarnings("ignore::gec_eb_lib.errors.GecWarning")


def experiment_in(folder, **keys):
    (folder / "pairs.tsv").write_text("".join(f"He go home {i} .\tHe goes home {i} .\n" for i in range(60)))
    profile = make_profile(
        methods=["da"],
        seeds=[1, 2],
        ensembles=["da"],
        beam=2,
        model={"vocabulary_size": 60},
        data={"train": folder / "pairs.tsv", "raw": False},
        base=[{"batch_tokens": 64, "learning_rate": 2e-3}],
        finetune={"max_sentences": 5},
        augmentation={"alignment": "plain", "n_candidates": 2},
        **keys,
    )
    return Experiment(profile, folder / "run")


def test_the_first_seed_keeps_the_shared_base_model_and_the_others_do_not(tmp_path):
    def behind(seed, **keys):
        space = (experiment := experiment_in(tmp_path, **keys)).space.for_seed(seed)
        subset = [example.source for example in space.pairs.examples(space.profile.finetune)]
        return (
            base_model(space).folder,
            candidates(space).folder,
            subset,
            experiment.builder("da").models(seed)[0].folder,
        )

    assert behind(1) == behind(1, share_base=True)
    assert behind(1)[:3] == behind(2, share_base=True)[:3]
    assert all(ours != first for ours, first in zip(behind(2), behind(1), strict=True))


def test_the_plan_trains_each_base_model_once_and_before_its_seed(tmp_path):
    def trainings(**keys):
        steps = experiment_in(tmp_path, **keys).plan()
        return [step.notebook.name[:2] for step in steps if step.training]

    assert trainings() == ["02", "04", "04", "04"]
    assert trainings(share_base=True) == ["02", "04", "04"]


def test_results_hold_each_replicate_and_sharing_outdates_only_the_later_ones(tmp_path):
    experiment = experiment_in(tmp_path)
    experiment.run(experiment.plan())
    results = experiment.results()
    assert {key[1:] for key in results.scores} == {
        ("base", 0),
        ("base", 2),
        ("da", 1),
        ("da", 2),
        ("da-ensemble", 0),
    }
    starts = [(results.runs["da", seed].base_seed, results.runs["da", seed].base_weights) for seed in (1, 2)]
    assert starts == [(seed, results.runs["base", seed].weights) for seed in (0, 2)]
    assert starts[0][1] != starts[1][1]
    assert {run for run in results.only(seeds=[2]).runs if run[0] == "base"} == {("base", 2)}
    assert (
        experiment.model_folder("base", 2) != experiment.model_folder("base", 1) == experiment.model_folder()
    )

    (tmp_path / "run/cache").rename(tmp_path / "gone")  # so that only merging can keep a run
    assert set(experiment_in(tmp_path, share_base=True).results().runs) == {("base", 0), ("da", 1)}
    assert list(tmp_path.glob("run/earlier-results/*/results.json"))
