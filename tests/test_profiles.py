import codecs
import gzip
import importlib.util
from dataclasses import replace

import pytest

from gec_eb_lib.corpora.catalogue import catalogue
from gec_eb_lib.corpora.loading import load_corpus
from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.notebook.parameters import parse_flag
from gec_eb_lib.profiles import load_profile
from gec_eb_lib.profiles.checks import check_profile
from gec_eb_lib.runtime.files import shipped
from gec_eb_lib.runtime.parameters import parse_names, parse_seeds

MINE = 'extends = "demo"\nnotice = "Café data"\n\n[finetune]\nlearning_rate = 1e-4\n'


def written(folder, content):
    (folder / "mine.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / "mine.toml"


@pytest.mark.parametrize(
    "path", sorted(shipped("data", "profiles").glob("*.toml")), ids=lambda path: path.stem
)
def test_every_built_in_profile_names_known_corpora_and_a_caveat(path):
    profile = load_profile(path.stem)
    assert profile.notice and profile.dev not in profile.tests
    assert all(profile.spec(name).files for name in profile.used_corpora)


def test_a_profile_changes_only_what_it_names(tmp_path):
    demo = replace(load_profile("demo"), controls=True)  # which no profile inherits
    expected = replace(
        demo, name="mine", notice="Café data", finetune=replace(demo.finetune, learning_rate=1e-4)
    )
    assert load_profile(written(tmp_path, MINE)) == expected


@pytest.mark.parametrize(
    "content",
    [
        codecs.BOM_UTF8 + MINE.encode(),
        MINE.replace("\n", "  \r\n").encode(),
        MINE.encode("utf-16"),
        MINE.encode("cp1252"),
        MINE.rstrip().encode(),
        gzip.compress(MINE.encode()),
    ],
    ids=["bom", "crlf", "utf-16", "windows-1252", "no last newline", "gzip"],
)
@pytest.mark.filterwarnings("ignore", category=GecWarning)
def test_a_profile_as_people_save_it(tmp_path, content):
    assert load_profile(written(tmp_path, content)) == load_profile(written(tmp_path, MINE))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("sead = [1]", "unknown key 'sead'; did you mean 'seeds'"),
        ("[finetune]\nlerning_rate = 1", r"in \[finetune\]: 'lerning_rate'; did you mean 'learning_rate'"),
        ('[finetune]\nepochs = "2"', "finetune.epochs is '2', but must be a whole number"),
        ("[finetune]\ndropout = 30", "finetune.dropout is 30, but must be from 0 to 0.99"),
        ("[finetune]\nlearning_rate = nan", "learning_rate is nan"),
        ('[augmentation]\nalignment = "erant"', "did you mean 'errant'"),
        ("beam = 5\nbeam = ", "line 2"),
        ("format = 2", "format version is 2"),
        ('extends = "mine.toml"', "extends itself"),
        ("model = 3", "model must be a table"),
        ('corpora = ["a"]', "a table of its own"),
        ('[corpora.a]\nmetric = "m2"', "needs the key 'files'"),
    ],
)
def test_a_faulty_profile_names_the_file_and_the_cause(tmp_path, content, message):
    with pytest.raises(GecError, match=f"mine.toml.*{message}"):
        load_profile(written(tmp_path, content))


def test_a_missing_corpus_stops_the_plan_and_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setenv("GEC_EB_DATA", str(tmp_path))
    with pytest.raises(GecError, match=r"(?s)fce.train.json.*gec-eb data fetch fce"):
        check_profile(load_profile("laptop"))


def test_a_set_that_models_learn_from_is_never_reported():
    for leak in ("sample.dev", "sample.train"):
        with pytest.raises(GecError, match=f"so {leak} cannot be reported"):
            check_profile(replace(load_profile("demo"), tests=(leak,)))


def test_a_test_set_may_have_a_dev_set_of_its_own(tmp_path):
    text = 'extends = "smoke"\nextra_tests = ["sample.dev"]\n[devs]\n"sample.dev" = "sample.test"\n'
    profile = load_profile(written(tmp_path, text))
    assert (profile.dev_for("sample.dev"), profile.dev_for("sample.test")) == ("sample.test", "sample.dev")
    check_profile(profile)
    with pytest.raises(GecError, match="so sample.test cannot be reported"):
        check_profile(replace(profile, devs={**profile.devs, "sample.test": "sample.test"}))
    with pytest.raises(GecError, match="did you mean 'sample.test'"):
        check_profile(replace(profile, devs={"sample.tset": "sample.dev"}))
    with pytest.raises(GecError, match='in quotes: "sample.test"'):
        load_profile(written(tmp_path, '[devs]\nsample.test = "sample.dev"'))


@pytest.mark.parametrize("key", ["extra_tests", "submissions"])
def test_further_test_sets_are_checked_like_the_first(key, tmp_path, monkeypatch):
    monkeypatch.setenv("GEC_EB_DATA", str(tmp_path))
    with pytest.raises(GecError, match="so sample.train cannot be reported"):
        check_profile(replace(load_profile("smoke"), **{key: ("sample.train",)}))
    with pytest.raises(GecError, match="corpus bea.test is missing"):
        check_profile(replace(load_profile("smoke"), **{key: ("bea.test",)}))


def test_the_released_preset_changes_one_system_alone():
    demo = load_profile("demo")
    method, released = demo.for_system("dm-released")
    assert (method, released.augmentation.alignment, released.reweighting.draw) == ("dm", "plain", "block")
    assert (released.finetune.label_smoothing, released.finetune.batch_tokens) == (0.1, 256)
    assert demo.for_system("dm") == ("dm", demo)
    with pytest.raises(GecError, match="did you mean 'dm-released'"):
        demo.for_system("dm-release")


@pytest.mark.parametrize("typed", ["1,2", "[1,2]", "1 2", " 1, 2, 1", [1, 2], ("1", "2")])
def test_seeds_as_typed(typed):
    assert parse_seeds(typed) == (1, 2)


def test_flags_as_typed():
    assert [parse_flag("raw", typed) for typed in ("false", "No", 0, "true", True)] == [False] * 3 + [
        True
    ] * 2
    with pytest.raises(GecError, match="raw is 'flase'"):
        parse_flag("raw", "flase")


def test_names_as_typed_and_seeds_that_are_none():
    assert parse_names('["CE", "da"]') == ("ce", "da") and parse_seeds(0) == (0,)
    with pytest.raises(GecError, match="'1.5' is not"):
        parse_seeds(1.5)


def test_the_sample_is_large_enough_and_its_splits_do_not_overlap():
    splits = [load_corpus(catalogue()[f"sample.{split}"]) for split in ("train", "dev", "test")]
    examples = [example for split in splits for example in split]
    assert len({e.source for e in examples}) == len({e.target for e in examples}) == len(examples) >= 1500
    assert all(0.15 < sum(e.source == e.target for e in split) / len(split) < 0.35 for split in splits)
    assert sum(len(example.references) == 2 for example in splits[2]) >= 50


def test_without_fairseq_and_the_spacy_model_a_profile_says_what_it_does(monkeypatch):
    find = importlib.util.find_spec
    absent = ("fairseq", "en_core_web_sm")
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name in absent else find(name))
    with pytest.warns(GecWarning) as said:
        smoke = load_profile("smoke")
    assert (smoke.model.backend, smoke.augmentation.alignment) == ("transformers", "plain")
    assert "fairseq is not installed" in str(said[0].message) and "spacy download" in str(said[1].message)
    check_profile(smoke)
    with pytest.raises(GecError, match="spacy download"):
        check_profile(replace(smoke, augmentation=replace(smoke.augmentation, alignment="errant")))
