"""The published results, and what the README and the manual take from them."""

import runpy
from dataclasses import asdict
from itertools import product
from pathlib import Path

import pytest

from gec_eb_lib.profiles import load_profile
from gec_eb_lib.systems import base_seed_of

NUMBERS = runpy.run_path(str(Path(__file__).parents[1] / "docs" / "numbers_in_pages.py"))
published = NUMBERS["published"]


@pytest.mark.parametrize(
    "page", [p for p in NUMBERS["PAGES"] if "<!-- end" in p.read_text("utf-8")], ids=lambda p: p.stem
)
def test_a_page_s_numbers_are_those_of_the_results(page):
    text = page.read_text("utf-8")
    assert NUMBERS["filled"](text) == text, "run `python docs/numbers_in_pages.py`"


@pytest.mark.parametrize("name", ["laptop", "study-rates"])
def test_laptop_and_the_grid_start_from_one_base_model(name):
    runs, profile = published(name).runs, load_profile(name)
    bases = {runs[system, seed].base_weights for system in profile.methods for seed in profile.seeds}
    assert bases == {published("laptop").runs["base", 0].weights}


def test_the_replication_has_the_rate_that_its_study_chose():
    results, study = published("study-replication"), load_profile("study-replication")
    sums = {
        name: results.scores["wi.held-out", name, 1].value + results.dev_scores["conll13", name, 1].value
        for name in study.methods
    }
    _, chosen = study.for_system(max(sums, key=sums.get))
    assert chosen.finetune == load_profile("replication").finetune


def test_each_replicate_s_arms_start_from_its_own_base_model_under_the_profile_s_settings():
    results, profile = published("replication"), load_profile("replication")
    arms = {run: record for run, record in results.runs.items() if run[0] != "base"}
    for (system, seed), record in arms.items():
        base = results.runs["base", base_seed_of(seed)]
        assert record.base_weights == base.weights
        assert record.hardware.split(",")[0] == base.hardware.split(",")[0]
        stage = asdict(profile.for_system(system)[1].finetune)
        assert record.settings["finetune"] == stage | {"corpora": list(stage["corpora"])}
    seeds = {seed for _, seed in arms}
    assert set(product(profile.methods, seeds)) <= set(arms)
    assert len({record.base_weights for record in arms.values()}) == len(seeds)


def test_the_answer_in_words_is_that_of_the_protocol_s_verdicts():
    assert [own["conll14"]["verdict"] for own in NUMBERS["parts"]().values()] == ["open"] * 5
    scores = published("replication").scores
    assert all(
        scores["conll14", "dm", seed].value > scores["conll14", "ce", seed].value for seed in range(1, 6)
    )


def test_table_2_s_ensemble_is_of_its_run_s_own_models():
    runs = published("laptop").runs
    members = [member["weights"] for member in runs["dm-ensemble", 0].members]
    assert members == [runs["dm", seed].weights for seed in (1, 2, 3)]


@pytest.mark.parametrize(("processor", "name"), [("amd", "laptop"), ("intel", "laptop-intel")])
def test_each_base_model_s_runs_are_of_one_kind_of_processor(processor, name):
    records = [published(name).runs[system, seed] for system in ("ce", "da", "dm") for seed in (2, 3)]
    assert len({record.base_weights for record in records}) == 1
    assert all(processor in record.hardware.lower() for record in records)
