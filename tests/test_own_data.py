"""A user's own files, from a few lines of TOML to corpora, splits and warnings."""

import csv
import json
import warnings
import zipfile

import pytest

from gec_eb_lib.cli.main import main
from gec_eb_lib.corpora.loading import load_corpus
from gec_eb_lib.corpora.overlap import seen_in
from gec_eb_lib.data_summary import SEEN, describe_data
from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.experiment import Experiment
from gec_eb_lib.profiles import load_profile, make_profile
from gec_eb_lib.profiles.checks import check_profile
from gec_eb_lib.runtime.files import shipped
from gec_eb_lib.scoring import score
from gec_eb_lib.text.examples import Example

PAIRS = [(f"She don't like bus {n}, sadly.", f"She doesn't like bus {n}, sadly.") for n in range(400)]
TOKENISED = {f"She do n't like bus {n} , sadly ." for n in range(400)}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_sheet(tmp_path / "pairs.csv", PAIRS)
    return tmp_path


def save_sheet(path, rows):
    """As Excel's "CSV UTF-8"."""
    with path.open("w", encoding="utf-8-sig", newline="") as stream:
        csv.writer(stream).writerows([("Original", "Corrected"), *rows])


def profile_of(folder, text):
    (folder / "mine.toml").write_text(text, encoding="utf-8")
    return load_profile(folder / "mine.toml")


def sources(profile, names):
    return [example.source for name in names for example in load_corpus(profile.spec(name))]


@pytest.mark.parametrize("parent", sorted(path.stem for path in shipped("data", "profiles").glob("*.toml")))
def test_one_sheet_fills_every_role_once_and_nothing_of_the_parent_s_data_is_left(folder, parent):
    profile = profile_of(folder, f'extends = "{parent}"\nlanguage = "en"\n[data]\ntrain = "pairs.csv"')
    assert {profile.spec(name).files for name in profile.used_corpora} == {(str(folder / "pairs.csv"),)}
    assert sorted(sources(profile, profile.used_corpora)) == sorted(TOKENISED)
    assert all(25 < len(sources(profile, names)) < 55 for names in (profile.tests, [profile.dev]))
    assert all(stage.corpora != profile.finetune.corpora for stage in profile.base)
    assert "pairs.csv" in profile.notice and "10% as the test set and 10% as the dev set" in profile.notice


def test_only_what_is_not_named_is_split_off(folder):
    profile = profile_of(folder, 'extends = "demo"\n[data]\ntrain = "pairs.csv"\ntest = "sample.test"')
    assert profile.tests == ("sample.test",) and "test set" not in profile.notice
    assert sorted(sources(profile, [*profile.training_corpora, profile.dev])) == sorted(TOKENISED)
    profile = make_profile(
        extends="demo", base=[], dev="", data={"train": "pairs.csv", "test": "sample.test"}
    )
    assert (profile.dev, len(sources(profile, profile.finetune.corpora))) == ("", 400)


def test_a_child_keeps_the_split_and_may_live_elsewhere(folder):
    parent = profile_of(folder, 'extends = "demo"\n[data]\ntrain = "pairs.csv"')
    (folder / "below").mkdir()
    child = profile_of(folder / "below", 'extends = "../mine.toml"\nbeam = 2')
    assert sources(child, child.tests) == sources(parent, parent.tests)


def test_a_document_stays_on_one_side(folder):
    rows = [{"essay": n % 50, "source": s, "target": t} for n, (s, t) in enumerate(PAIRS)]
    (folder / "pairs.jsonl").write_text("\n".join(map(json.dumps, rows)))
    profile = make_profile(extends="demo", data={"train": "pairs.jsonl", "held_out": 0.2})
    essays = [{e.document for e in load_corpus(profile.spec(name))} for name in profile.used_corpora]
    assert sum(map(len, essays)) == len(set().union(*essays)) == 50


def test_each_format_gives_the_same_test_set(folder):
    files = {
        "t.m2": "S He go .\nA 1 2|||V|||goes|||REQUIRED|||-NONE-|||0\n"
        "A 1 2|||V|||went|||REQUIRED|||-NONE-|||1\n",
        "t.tsv": "He go.\tHe goes.\tHe went.\n",
        "t.jsonl": '{"source": "He go.", "references": ["He goes.", "He went."]}',
        **{"t.src": "He go.", "t.0": "He goes.", "t.1": "He went."},
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    tests = 'test = ["t.m2", "t.tsv", "t.jsonl", { files = "t.src", references = ["t.0", "t.1"] }]'
    profile = profile_of(folder, f'extends = "demo"\n[data]\ntrain = "pairs.csv"\n{tests}')
    read = [(e.source, e.references) for name in profile.tests for e in load_corpus(profile.spec(name))]
    assert read == [("He go .", ("He goes .", "He went ."))] * 4
    as_is = make_profile(extends="demo", data={"train": "pairs.csv", "test": "t.tsv", "raw": False})
    assert sources(as_is, as_is.tests) == ["He go."]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[data]\ntrian = "pairs.csv"', "'trian'; did you mean 'train'"),
        ('[data]\ntrain = "pair.csv"', "no file .*pair.csv; did you mean 'pairs.csv'"),
        ('[data]\ntrain = "pairs.csv"\ntest = "conl14"', "did you mean 'conll14'"),
        ('[data]\ntest = "pairs.csv"', "needs the key 'train'"),
        ('[data]\ntrain = "pairs.csv"\nmetric = "glue"', "did you mean 'gleu'"),
        ('data = "pairs.csv"', r"write \[data\]"),
        ("[data]\ntrain = 3", "must name a file"),
        ('[data]\ntrain = { file = "pairs.csv" }', "needs the key 'files'"),
        ('[data]\ntrain = { files = "pairs.csv", rwa = true }', "did you mean 'raw'"),
        ('[data]\ntrain = { files = "pairs.csv", part = "half" }', "must be a number"),
        ('[data]\ntrain = "pairs.csv"\nheld_out = 10', "held_out is 10, but must be from"),
        ('tests = ["conll14"]\n[data]\ntrain = "pairs.csv"\ntest = "pairs.csv"', "keep one"),
        ('[data]\ntrain = "pairs.csv"\ntest = "pairs.csv"', "cannot be reported"),
        ('language = "de"\n[data]\ntrain = "pairs.csv"\nmetric = "errant"', "English alone"),
        (
            'language = "de"\n[data]\ntrain = "pairs.csv"\n[augmentation]\nalignment = "errant"',
            "English alone",
        ),
    ],
)
def test_a_mistake_stops_the_run_and_says_what_to_write(folder, text, message):
    with pytest.raises(GecError, match=message):
        check_profile(profile_of(folder, f'extends = "smoke"\n{text}'))


@pytest.mark.parametrize("name", ["pairs.ods", "broken.xlsx", "renamed.csv"])
def test_a_workbook_that_cannot_be_read_is_met_with_how_to_save_it(folder, name):
    with zipfile.ZipFile(folder / name, "w") as workbook:
        workbook.writestr("xl/workbook.xml", "<workbook/>")
    with pytest.raises(GecError, match=f'{name} is .*save its sheet as "CSV UTF-8"'):
        describe_data(make_profile(extends="demo", data={"train": name}))


def test_too_few_pairs_to_split(folder):
    save_sheet(folder / "pairs.csv", PAIRS[:2])
    with pytest.raises(GecError, match="pairs.csv has too few sentences"):
        describe_data(make_profile(extends="demo", data={"train": "pairs.csv"}))


def test_own_files_beside_inherited_corpora_are_pointed_out(folder):
    text = 'extends = "demo"\n[corpora.mine]\nfiles = "pairs.csv"\n[finetune]\ncorpora = "mine"'
    with pytest.warns(GecWarning, match="still uses sample.dev, sample.test, sample.first from demo"):
        profile_of(folder, text)


def test_overlap_is_counted_and_warned_of(folder):
    fresh = [("This one are new to all.", "This one is new to all.")]
    save_sheet(
        folder / "test.csv", [(PAIRS[0][0].upper(), "Other."), ("She like bus 1 sadly", PAIRS[1][1]), *fresh]
    )
    profile = make_profile(
        extends="smoke", base=[], data={"train": "pairs.csv", "test": "test.csv", "dev": "sample.dev"}
    )
    assert [(row["sentences"], row[SEEN]) for row in describe_data(profile)] == [
        (400, ""),
        (120, 0),
        (3, 2),
    ]
    with pytest.warns(GecWarning, match=r"2 of the 3 sentences of the test set \(test.csv\) are also in"):
        Experiment(profile, folder, "ce").space.pairs.examples(profile.finetune)


def test_short_sentences_and_other_vowels_are_no_overlap():
    held_out = [Example(text, (text,)) for text in ("Thank you .", "वह घर जाता है ।", "वह घर जाती है ।")]
    assert seen_in(held_out, held_out[:2]) == [1]


def test_a_named_model_brings_its_back_end_and_a_size_means_from_scratch(folder):
    (folder / "best.pt").touch()
    named = {
        name: make_profile(extends="smoke", model={"name": name}).model for name in ("best.pt", "a/bart")
    }
    assert (named["best.pt"].backend, named["best.pt"].name) == ("fairseq", str(folder / "best.pt"))
    assert (named["a/bart"].backend, named["a/bart"].name) == ("transformers", "a/bart")
    assert make_profile(extends="demo", model={"size": "small"}).model.name == ""


def test_another_language_gets_no_english_tokens_errors_or_alignment(folder):
    save_sheet(
        folder / "uk.csv",
        [(f"Ім'я номер {n} - будь-яке.", f"Ім'я номер {n} — будь-яке.") for n in range(200)],
    )
    keys = {"extends": "laptop", "data": {"train": "uk.csv"}, "finetune": {"synthetic": 5}}
    with pytest.warns(GecWarning, match="t5-small was chosen for English"):
        profile = make_profile(language="uk", **keys)
    assert profile.augmentation.alignment == "plain"
    keys["extends"] = "smoke"
    ours, english = (
        Experiment(make_profile(language=code, **keys), folder, "ce").space for code in ("uk", "English")
    )
    with warnings.catch_warnings():
        warnings.simplefilter("error", GecWarning)
        examples = ours.pairs.examples(ours.profile.finetune)
    assert all(example.target.endswith("— будь-яке .") for example in examples)
    assert not any(letter.isascii() and letter.isalpha() for example in examples for letter in example.source)
    assert ours.pairs.key(ours.profile.finetune).errors == "imitated"
    assert english.pairs.key(english.profile.finetune).errors == "rules"
    with pytest.warns(GecWarning, match="is not English"):
        english.pairs.examples(english.profile.finetune)


def test_untokenised_outputs_are_noticed_in_other_scripts():
    gold = [Example("वह घर जाता है ।", ("वह घर जाती है ।",))] * 3
    with pytest.warns(GecWarning, match="look untokenised"):
        score("m2", ["वह घर जाती है।"] * 3, gold)


def test_init_writes_a_profile_that_loads_and_never_overwrites(folder, capsys):
    save_sheet(folder / 'my "pairs".csv', PAIRS)
    assert main(["init", "work", "--data", 'my "pairs".csv']) == 0
    assert main(["data", "check", "--profile", "work/mine.toml"]) == 0
    assert 'my "pairs".csv, test part' in capsys.readouterr().out
    copies = sorted((folder / "work" / "notebooks").glob("[!.]*"))
    assert [path.name for path in copies] == sorted(
        path.name for path in shipped("notebooks").glob("*.ipynb")
    )
    copies[0].write_text("edited")
    copies[1].unlink()
    before = (folder / "work" / "mine.toml").read_text()
    assert main(["init", "work"]) == 0
    assert (copies[0].read_text(), (folder / "work" / "mine.toml").read_text()) == ("edited", before)
    assert copies[1].exists()


def test_a_copied_notebook_names_the_manual_s_pages_without_dead_links(folder):
    assert main(["init", "work"]) == 0
    copies = folder / "work" / "notebooks"
    assert not any(b"](../" in path.read_bytes() for path in copies.glob("*.ipynb"))
    cells = json.loads((copies / "controls.ipynb").read_bytes())["cells"]
    text = "".join(line for cell in cells for line in cell["source"])
    assert "name five kinds of control (`docs/controls.md` in the repository), such as" in text


def test_every_setting_that_the_starter_offers_is_real(folder):
    lines = shipped("data", "starter.toml").read_text().splitlines()[1:]
    for name in ("dev.csv", "test.csv"):
        save_sheet(folder / name, PAIRS[:3])
    profile = profile_of(folder, "\n".join(line.removeprefix("# ") for line in lines))
    assert (profile.seeds, profile.tests[1], profile.finetune.epochs) == ((1, 2, 3), "conll14", 2)
