"""Every method on a decoder-only model, from a profile to corrected text and an export."""

import json
import shutil

import pytest
import transformers

from gec_eb_lib.correcting import Corrector, export
from gec_eb_lib.experiment import Experiment
from gec_eb_lib.methods import METHODS
from gec_eb_lib.profiles import make_profile
from gec_eb_lib.report import table3
from tests.models.tiny_hub import saved

pytestmark = pytest.mark.filterwarnings("ignore::gec_eb_lib.errors.GecWarning")

WHO = ["She", "my brother", "It", "the park", "school", "the concert", "home", "the weather"]


def experiment_in(folder, methods, epochs, **model):
    pairs = [(f"{a} rain in {b} .", f"{a} rains in {b} .") for a in WHO for b in WHO]
    (folder / "pairs.tsv").write_text("".join(f"{source}\t{target}\n" for source, target in pairs))
    shape = {"hidden_size": 32, "head_dim": 8, "intermediate_size": 64, "initializer_range": 0.1}
    profile = make_profile(
        methods=methods,
        beam=2,
        precision="float32",
        model={"name": saved("llama", folder / "hub", **shape), "prefix": "Correct:", **model},
        data={"train": folder / "pairs.tsv", "raw": False, "held_out": 0.15},
        base=[{"batch_tokens": 64, "learning_rate": 1e-2, "epochs": epochs}],
        finetune={"batch_tokens": 32, "learning_rate": 1e-3, "epochs": 2},
        augmentation={"alignment": "plain", "n_candidates": 2},
        baselines={"decay": 1, "bridge_warmup": 0},
        partners=[{"name": "untrained", "model": {"name": folder / "hub"}, "trained": False}],
    )
    return Experiment(profile, folder / "run")


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    return experiment_in(tmp_path_factory.mktemp("language"), list(METHODS), 40)


@pytest.mark.slow
def test_all_eight_methods_train_other_weights_and_fill_table_3(experiment):
    for method in METHODS:
        experiment.measure(method, 1)
    results = experiment.results()
    assert len({results.runs[method, 1].weights for method in METHODS}) >= 7  # Ad-Bridge may switch nothing
    assert all(sum(row["changed"] for row in results.histories[m, 1].logs["updates"]) for m in ("da", "dm"))
    assert len(table3(results).frame.query("origin == 'measured' and f > 0")) == 1 + len(METHODS)


def test_an_untrained_partner_is_the_model_as_it_came_and_makes_no_vote(experiment):
    (test,) = experiment.profile.tests
    assert experiment.score(test, "untrained").value < 0.05 < experiment.score(test, "base").value
    assert experiment.model_folder("untrained").name.startswith("initial")
    assert "vote" not in experiment.profile.defined


def test_plain_transformers_continues_an_exports_prompt_with_our_output(experiment, tmp_path):
    source, folder = "my brother rain in the park .", experiment.model_folder("ce", 1)
    export(folder, tmp_path)
    prompt = json.loads((tmp_path / "gec-eb-prompt.json").read_text())
    text = prompt["template"].partition("{target}")[0].replace("{source}", f"{prompt['prefix']} {source}")
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    read = tokenizer(text, return_tensors="pt")
    ids = transformers.AutoModelForCausalLM.from_pretrained(tmp_path).generate(**read, max_new_tokens=30)
    theirs = tokenizer.decode(ids[0, read.input_ids.shape[1] :], skip_special_tokens=True)
    assert "Correct:" in text and "rains" in theirs
    assert theirs == Corrector(tmp_path).decoder.n_best([source], 5, "")[0][0][0]


def test_under_lora_one_copy_of_the_weights_serves_a_run_folder_that_can_move(tmp_path):
    pytest.importorskip("peft")
    experiment = experiment_in(tmp_path, ["dm"], 4, lora_rank=4)
    experiment.measure("dm", 1)
    (test,), run = experiment.profile.tests, tmp_path / "run"
    assert [path.parent.name[:6] for path in run.glob("cache/*/model.safetensors")] == ["frozen"]
    assert len({path.read_bytes() for path in run.glob("cache/*/adapter_model.safetensors")}) == 3
    outputs, sources = experiment.outputs(test, "dm", 1), [e.source for e in experiment.corpus(test)]
    shutil.rmtree(tmp_path / "hub")
    export(moved := run.rename(tmp_path / "moved"), tmp_path / "merged")
    for folder in (moved, tmp_path / "merged"):
        corrector = Corrector(folder)
        assert corrector.models[0].vocabulary.prompt.prefix == "Correct:"
        found = corrector.decoder.n_best(sources, 2, "")
        assert ["".join(row[0][0].split()) for row in found] == ["".join(text.split()) for text in outputs]
