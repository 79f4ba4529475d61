import re
from pathlib import Path

import pytest

from gec_eb_lib.cli.main import main
from gec_eb_lib.corpora.catalogue import CorpusSpec, catalogue
from gec_eb_lib.experiment import Experiment, workload
from gec_eb_lib.settings import ModelSettings
from tests.tiny import tiny_model

MANUAL = Path(__file__).parents[2] / "docs" / "scaling.md"
PROFILE = """
tests = ["test"]
methods = ["ce", "da"]
beam = 1
corpora.train.files = ["train.tsv"]
corpora.test.files = ["test.tsv"]
augmentation = { alignment = "plain", n_candidates = 2 }
finetune = { corpora = ["train"], batch_tokens = 100, epochs = %d }
model = { %s }
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GEC_EB_DATA", str(tmp_path / "corpora"))
    monkeypatch.setenv("GEC_EB_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("GEC_EB_RUNS", raising=False)
    (tmp_path / "train.tsv").write_text("".join(f"He go home {i}\tHe goes home {i}\n" for i in range(14)))
    (tmp_path / "test.tsv").write_text("It rain .\tIt rains .\n")
    return tmp_path


def listed(capsys, *arguments):
    assert main(["reproduce", "--dry-run", *arguments]) == 0
    printed = capsys.readouterr().out
    return {row[0]: row[1:] for line in printed.splitlines() if (row := re.split("  +", line))[1:]}, printed


def files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.mark.parametrize("name", ["paper", "gpu", "laptop"])
def test_it_needs_no_corpus_and_writes_nothing(name, folder, capsys):
    before = files(folder)
    rows, printed = listed(capsys, "--profile", name)
    assert {"dm, seed 3", "total"} <= set(rows) and "?" not in printed and files(folder) == before
    assert "estimates" in printed and "cannot start yet" in printed and "conll14" in printed


def test_the_check_that_dev_and_test_differ_needs_no_corpus_either(folder, capsys):
    rows, printed = listed(capsys, "--profile", "difftag-aesw")
    assert rows["total"][0] == "to do" and "cannot start yet" in printed


def test_time_and_disk_by_hand(folder, capsys):
    # 14 sentences of 5 subwords, 6,000 times, at 700 a second; 60 million parameters of 4 bytes.
    (folder / "mine.toml").write_text(PROFILE % (6000, 'name = "not-downloaded/t5-small"'))
    rows, _ = listed(capsys, "--profile", "mine.toml", "--methods", "ce", "--seeds", "1,2")
    assert rows["ce, seed 2"] == ["to do", "10 min", "2 min", "240 MB"]
    assert rows["total"][1::2] == ["20 min", "720 MB"]
    (folder / "mine.toml").write_text(PROFILE % (1, 'name = "not-downloaded/other"'))
    assert listed(capsys, "--profile", "mine.toml")[0]["total"] == ["to do", "?", "?", "?"]


def test_it_tells_what_is_cached_and_mends_nothing(folder, capsys):
    (folder / "mine.toml").write_text(PROFILE % (1, "vocabulary_size = 50"))
    experiment = Experiment("mine.toml")
    experiment.measure("ce", 1)
    experiment.fine_tune("ce", 2)
    (experiment.model_folder("ce", 3) / "model.safetensors").write_text("damaged")
    before = files(folder)
    rows, _ = listed(capsys, "--profile", "mine.toml", "--seeds", "1,2,3")
    assert rows["ce, seed 1"] == ["cached", "-", "-", "-"] and files(folder) == before
    states = [rows[step][0] for step in ("ce, seed 2", "ce, seed 3", "da, seed 1")]
    assert states == ["partly cached", "to do", "to do"]


def test_a_large_corpus_is_judged_by_its_start(folder, monkeypatch):
    monkeypatch.setattr(workload, "READ_WHOLE_BYTES", 1000)
    (folder / "large.tsv").write_text("He go home .\tHe goes home .\n" * 25_000)
    assert workload.corpus_size(CorpusSpec("large", (str(folder / "large.tsv"),))) == (25_000, 125_000)


def test_transformer_big_has_the_parameters_that_fairseq_counts():
    assert workload.count_parameters(ModelSettings("fairseq", size="big")) == pytest.approx(207_077_376, 0.01)


@pytest.mark.parametrize("flan", [{}, {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}])
def test_a_t5_has_the_parameters_that_transformers_counts(tmp_path, flan):
    from transformers import T5Config, T5ForConditionalGeneration

    config = T5Config(vocab_size=500, d_model=64, d_kv=16, num_heads=4, d_ff=128, num_layers=2, **flan)
    config.save_pretrained(tmp_path)
    counted = T5ForConditionalGeneration(config).num_parameters()
    assert workload.count_parameters(ModelSettings(name=str(tmp_path))) == pytest.approx(counted, 0.01)


@pytest.mark.parametrize("name", ["wi.train", "bea.dev", "conll13", "conll14", "jfleg.test", "cweb-g.test"])
def test_the_usual_sizes_are_those_of_the_real_corpora(name, corpora_dir):
    sentences, words = workload.USUAL_SIZES[name]
    usual = (sentences, sentences * words * workload.SUBWORDS_PER_WORD)
    assert workload.corpus_size(catalogue()[name]) == pytest.approx(usual, rel=0.07)


def test_a_model_that_is_not_there_stops_reproduce_before_any_notebook(folder, capsys):
    (folder / "mine.toml").write_text(PROFILE % (1, 'name = "gone.pt"'))
    assert main(["reproduce", "--profile", "mine.toml"]) == 1
    assert "gone.pt: no such file" in capsys.readouterr().err and not (folder / "runs").exists()


def test_the_manuals_profile_goes_straight_to_stage_3_from_a_checkpoint(folder, capsys):
    tiny_model("fairseq").save(folder / "models")
    (folder / "models/checkpoint.pt").rename(folder / "models/checkpoint_best.pt")
    profile, _ = re.findall(r"```toml\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)
    (folder / "mine.toml").write_text(profile)
    rows, printed = listed(capsys, "--profile", "mine.toml")
    assert "about 0.2 million parameters" in printed and "dm, seed 1" in rows and "training on" not in printed


def test_it_refuses_a_model_that_the_run_would(folder, capsys):
    (folder / "encoder").mkdir()
    (folder / "encoder/config.json").write_text('{"model_type": "bert"}')
    (folder / "mine.toml").write_text(PROFILE % (1, 'name = "encoder"'))
    for options in ([], ["--dry-run"]):
        assert main(["reproduce", "--profile", "mine.toml", *options]) == 1
        assert "is a bert model, which is not supported" in capsys.readouterr().err
