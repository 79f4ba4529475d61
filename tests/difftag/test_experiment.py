import importlib.util
from dataclasses import replace

import pytest
import torch

from gec_eb_lib import scoring
from gec_eb_lib.cli.main import _parser, main
from gec_eb_lib.cli.run_options import chosen
from gec_eb_lib.correcting import correct, export
from gec_eb_lib.difftag.experiment import DiffTagExperiment
from gec_eb_lib.difftag.kinds.lstm import LstmForm
from gec_eb_lib.difftag.tags import undo_tags
from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.experiment import Experiment
from gec_eb_lib.experiment.builder import build
from gec_eb_lib.experiment.plan import open_workspace
from gec_eb_lib.merging import merge_results
from gec_eb_lib.profiles import load_profile, make_profile
from gec_eb_lib.report import side_by_side
from gec_eb_lib.results import Results
from gec_eb_lib.results.records import History
from gec_eb_lib.runtime.hardware import Hardware
from gec_eb_lib.settings import Stage
from gec_eb_lib.training.loop import learning_rate

pytestmark = pytest.mark.filterwarnings("ignore:.*(little in common|blank outputs|look .*tokenised)")
OWN = """methods = []
dev = "dev"
tests = ["test"]
[corpora]
train = { files = ["train.tsv"] }
dev = { files = ["dev.tsv"] }
test = { files = ["test.tsv"] }
[difftag]
systems = ["smt"]
corpora = ["train"]
lang8 = ["train", "test"]
max_source_words = 6
smt = { rounds = 2, runs = 2, epochs = 5 }
"""


@pytest.fixture
def own(tmp_path):
    """A profile with no stages, of a language in which "He go" is the only error."""
    places = {"train": "home out up in off on", "dev": "by down", "test": "away far"}
    for name, words in places.items():
        rows = [
            f"He go {word} .\tHe goes {word} .\nWe go {word} .\tWe go {word} .\n" for word in words.split()
        ]
        extra = f"{f'{name} ' * 7}\tA .\nlol {name}\tLol .\n"
        (tmp_path / f"{name}.tsv").write_text("".join(rows) + extra)
    (tmp_path / "own.toml").write_text(OWN)
    return tmp_path / "own.toml"


def test_smt_learns_a_rule_from_filtered_pairs_and_is_tested_on_all(own, tmp_path):
    experiment = DiffTagExperiment(own, tmp_path / "run")
    (counts,) = experiment.filter_counts()
    assert {k: n for k, n in counts.items() if n} == {
        "corpus": "train",
        "pairs": 14,
        "informal word": 1,
        "long source": 1,
        "kept": 12,
    }
    assert not experiment.results().tag_measures
    score, outputs = experiment.measure("smt")["test"], experiment.outputs("test", "smt")
    assert outputs[:2] == ["He goes away .", "We go away ."] and len(outputs) == 6
    assert score == scoring.score("m2", outputs, experiment.corpus("test"), tokenisation="spacy")
    assert experiment.tagged(["He  go there ."], "smt") == ["He <del> go </del> <ins> goes </ins> there ."]
    run = experiment.results().tag_measures["test", "smt", 1]
    assert (run.bias, run.detection, run.replacements["5 to 100"]) == (None, [2, 0, 2], [2, 0, 0])
    assert Results.load(experiment.out) == experiment.results()
    assert correct("He go there.\n", experiment.out) == "He goes there.\n"
    assert (
        list(side_by_side({"a": experiment.results(), "b": experiment.results()}).frame.system) == ["SMT"] * 2
    )
    with pytest.raises(GecError, match="smt needs this package's own search"):
        export(experiment.out, tmp_path / "exported")


def test_the_commands_take_these_systems(own, tmp_path, capsys):
    options = ["--profile", str(own), "--out", str(tmp_path / "run")]
    for command, expected in (
        (["reproduce", "--dry-run"], "smt, seed 1 to do"),
        (["train"], "smt seed 1 test "),
        (["reproduce", "--dry-run"], "smt, seed 1 cached"),
    ):
        assert main([*command, *options]) == 0 and expected in " ".join(capsys.readouterr().out.split())


def test_fingerprints_are_the_same_at_either_precision_that_auto_chooses(tmp_path, monkeypatch):
    profile, found = replace(load_profile("smoke"), precision="auto"), []
    for dtype in (torch.float32, torch.bfloat16):
        monkeypatch.setattr(
            "gec_eb_lib.experiment.experiment.choose_hardware", lambda _, dtype=dtype: Hardware(dtype=dtype)
        )
        prints = DiffTagExperiment(profile, tmp_path / str(dtype), "ce+tags").results().fingerprints
        found.append(prints["system ce+tags"])
    assert found[0] == found[1]


def test_each_paper_s_results_outlast_a_change_to_the_other_s(own, tmp_path):
    first = Results("own", histories={("ce", 1): History(1.0, {})}, fingerprints={"system ce": "a"})
    merge_results(first, tmp_path / "results")
    experiment = DiffTagExperiment(own, tmp_path)
    experiment.measure("smt")
    assert experiment.results().histories == first.histories
    with pytest.warns(GecWarning, match="system ce"):
        changed = replace(first, fingerprints={"system ce": "b"})
        assert merge_results(changed, tmp_path / "results", tmp_path / "earlier").tag_measures
    own.write_text(OWN.replace("rounds = 2", "rounds = 1"))
    with pytest.warns(GecWarning, match="system smt.*rounds: 2, now 1"):
        experiment.results()
        results = DiffTagExperiment(own, tmp_path).results()
    assert results.histories and not results.tag_measures


def test_the_bias_is_the_dev_set_s_best_and_broken_output_is_repaired(own, tmp_path):
    pytest.importorskip("fairseq")
    lstm = "layers = 1\nhidden = 16\nembedding = 16\nshared_embeddings = true\nembedding_scale = 0.5"
    search = "biases = [-30.0, 0.0, 30.0]\nconstrained = false\nbeam = 2"
    own.write_text(
        f"{OWN}{search}\n[difftag.word]\n{lstm}\nstages = [{{ epochs = 80, learning_rate = 0.03 }}]"
    )
    experiment = DiffTagExperiment(own, tmp_path, "word+bi+dom")
    grid = experiment.tune("word+bi+dom")
    assert grid[-30].summary()["tp"] == 0 and grid[0].summary()["tp"] == 2
    experiment.measure("word+bi+dom")
    assert experiment.results().tag_measures["test", "word+bi+dom", 1].bias == 0
    sources = ["He go <del> naïve far .", ""]
    assert list(map(undo_tags, experiment.tagged(sources, "word+bi+dom", bias=2))) == sources
    assert correct("He go far .", tmp_path) == experiment.outputs("test", "word+bi+dom")[2] == "He goes far ."


def test_a_grid_grows_until_its_best_is_inside(own, tmp_path):
    pytest.importorskip("fairseq")
    lstm = "layers = 1\nhidden = 16\nembedding = 16\nshared_embeddings = true\nembedding_scale = 0.5"
    stages = "stages = [{ epochs = 80, learning_rate = 0.03 }]"
    own.write_text(f"{OWN}biases = [-30.0, 0.0]\nbeam = 2\n[difftag.word]\n{lstm}\n{stages}")
    experiment = DiffTagExperiment(own, tmp_path, "word+bi")
    assert list(experiment.tune("word+bi")) == [-30, 0, 30]
    experiment.measure("word+bi")
    measured = experiment.results().tag_measures["test", "word+bi", 1]
    assert (measured.bias, [point[0] for point in measured.grid]) == (0, [-30, 0, 30])
    fixed = DiffTagExperiment(own, tmp_path, "word+bi", settings="difftag.further_biases=0")
    assert list(fixed.tune("word+bi")) == [-30, 0]


def test_an_unknown_word_becomes_the_most_attended_source_word(lstm, tmp_path, monkeypatch):
    model = lstm(domains=["A"])
    looks = torch.tensor([[9.0, 1, 2, 8]]).repeat(6, 1)  # the domain and the end are no words
    monkeypatch.setattr(model, "attention", lambda source, output: looks)
    assert (
        LstmForm(True).filled(model, "A go Paris", "go <ins> <unk> </ins> Paris")
        == "go <ins> Paris </ins> Paris"
    )


@pytest.mark.parametrize(
    ("keys", "system", "message"),
    [
        ({}, "word+bl", r"did you mean 'word\+bi'"),
        ({}, "cee+tags", "did you mean 'ce'"),
        ({"dev": ""}, "smt", "needs a dev set"),
        ({"dev": "sample.test"}, "word", "sample.test cannot be reported"),
        ({"difftag": {"char": {"stages": []}}}, "char", r"add \[\[difftag.char.stages\]\]"),
        ({"difftag": {"biases": []}}, "ce+tags", "finite numbers"),
    ],
)
def test_a_system_that_cannot_run_says_why(keys, system, message):
    with pytest.raises(GecError, match=message):
        DiffTagExperiment(make_profile(extends="smoke", **keys), systems=system)


def test_which_systems_a_command_runs(monkeypatch):
    child = make_profile(extends="smoke", systems={"word": {"method": "ce"}}, difftag={"char": {"layers": 1}})
    assert (child.difftag.systems, child.difftag.char.layers, child.difftag.char.hidden) == ((), 1, 16)
    assert [child.system(name).kind for name in ("da", "word", "smt", "da+tags")] == [
        "method",
        "method",
        "smt",
        "tags",
    ]
    assert chosen(_parser().parse_args(["train", "--profile", "demo"]))[1] == ["ce", "da", "dm"]
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.warns(GecWarning, match="LSTMs are left out"):
        assert chosen(_parser().parse_args(["train", "--profile", "difftag"]))[1][0] == "smt"
    with pytest.raises(GecError, match="char needs fairseq"):
        Experiment("difftag", methods="char")


@pytest.mark.parametrize("name", ["difftag-paper", "difftag-aesw"])
def test_the_paper_s_settings(name, tmp_path):
    profile = load_profile(name)
    space = open_workspace(profile, tmp_path, Hardware())
    (word,), (char,) = (build(profile.system(system), space).stages() for system in ("word", "char+bi+dom"))
    assert (word.optimiser, word.learning_rate, word.clip_norm, word.batch_sentences) == ("sgd", 1, 5, 48)
    assert (char.optimiser, char.learning_rate, char.clip_norm, char.batch_sentences) == ("sgd", 0.5, 1, 12)
    assert (word.max_length, char.max_length) == (126 + 1, 421 + 3)
    assert (profile.difftag.word.vocabulary_size, profile.difftag.beam) == (50_000, 10)


def test_the_rate_halves_in_each_late_epoch():
    stage = Stage(epochs=4, halve_after=2, schedule="halving", learning_rate=1.0)
    assert [learning_rate(stage, update, 8) for update in range(1, 9)] == [1, 1, 1, 1, 0.5, 0.5, 0.25, 0.25]


def test_smt_s_tuning_does_not_warn_of_blanks_in_its_own_n_best_lists(own, tmp_path, recwarn):
    with (tmp_path / "train.tsv").open("a") as train, (tmp_path / "dev.tsv").open("a") as dev:
        train.write("We um go in .\tWe go in .\num , We go up .\tum , We go up .\n")
        dev.write("um\tum\n")
    DiffTagExperiment(own, tmp_path / "run").train("smt")
    assert not [warning for warning in recwarn if "blank outputs" in str(warning.message)]
