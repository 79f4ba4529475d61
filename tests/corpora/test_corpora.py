import gzip
from dataclasses import replace

import pytest

from gec_eb_lib.corpora.catalogue import CorpusSpec, catalogue, require_corpora
from gec_eb_lib.corpora.loading import corpus_digest, load_corpus
from gec_eb_lib.errors import GecError
from gec_eb_lib.text.examples import Example

OWN = CorpusSpec("own", ("own.tsv",))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GEC_EB_DATA", str(tmp_path))
    (tmp_path / "own.tsv").write_text("He don't.\tHe doesn't.\n")
    return tmp_path


def test_raw_text_is_tokenised(folder):
    assert load_corpus(replace(OWN, raw=True)) == [Example("He do n't .", ("He does n't .",))]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.M2.gz", "S He go\nA 1 2|||V|||goes|||REQUIRED|||-NONE-|||0"),
        ("a.csv.gz", "He go,He goes"),
        ("a.json.gz", '{"source": "He go", "target": "He goes"}'),
        ("a.json.gz", '{"text": "He go", "edits": [[0, [[3, 5, "goes"]]]]}'),
    ],
)
def test_the_suffix_chooses_the_reader(tmp_path, name, text):
    (tmp_path / name).write_bytes(gzip.compress(text.encode("utf-16")))
    (example,) = load_corpus(CorpusSpec("own", (str(tmp_path / name),)))
    assert (example.source, example.target) == ("He go", "He goes")


def test_every_missing_file_is_named_with_its_remedy(folder):
    with pytest.raises(GecError) as raised:
        require_corpora([OWN, *(catalogue()[name] for name in ("sample.dev", "jfleg.dev", "nucle"))])
    for part in ("dev.src", "dev.ref3", "gec-eb data fetch jfleg", "Request NUCLE", "GEC_EB_DATA"):
        assert part in str(raised.value)
    assert "own.tsv" not in str(raised.value) and "sample.dev" not in str(raised.value)


def test_the_digest_follows_bytes_and_reading_but_not_names(folder):
    before = corpus_digest(OWN)
    (folder / "copy.tsv").write_bytes((folder / "own.tsv").read_bytes())
    assert corpus_digest(CorpusSpec("copy", ("copy.tsv",), label="Copy")) == before
    others = [corpus_digest(replace(OWN, **change)) for change in ({"raw": True}, {"format": "csv"})]
    (folder / "own.tsv").write_text("a\tb\n")
    assert len({before, *others, corpus_digest(OWN)}) == 4


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.tsv", "", "no sentences"),
        ("a.txt", "a", "set `format`"),
        ("a.tsv", "a " * 10_001 + "\tb", "10,000 tokens"),
    ],
    ids=["empty", "unknown suffix", "long sentence"],
)
def test_unusable_files(folder, name, text, cause):
    (folder / name).write_text(text)
    with pytest.raises(GecError, match=cause):
        load_corpus(CorpusSpec("own", (name,)))


@pytest.mark.parametrize(
    "change", [{"format": "docx"}, {"files": ()}, {"format": "m2", "references": ("r",)}]
)
def test_a_faulty_description_is_refused(change):
    with pytest.raises(GecError, match="corpus own"):
        replace(OWN, **change)


@pytest.mark.parametrize(
    ("name", "n_sentences"),
    {
        "bea.dev": 4384,
        "bea.test": 4477,
        "conll13": 1381,
        "conll14": 1312,
        "jfleg.dev": 754,
        "cweb-g.test": 3981,
    }.items(),
)
def test_published_sizes(corpora_dir, name, n_sentences):
    assert len(load_corpus(catalogue()[name])) == n_sentences


def test_write_and_improve_has_its_published_essays(corpora_dir):
    examples = load_corpus(catalogue()["wi.train"])
    assert len(examples) == 34_308
    assert len({example.document for example in examples}) == 3000


def test_fce_essays_give_about_the_official_sentences(corpora_dir):
    assert len(load_corpus(catalogue()["fce.test"])) == pytest.approx(2695, rel=0.025)


def test_parts_of_a_corpus_share_no_essay_and_make_up_the_whole(corpora_dir):
    specs = catalogue()
    parts = [load_corpus(specs[name]) for name in ("wi.held-out", "wi.first", "wi.second")]
    essays = [{example.document for example in part} for part in parts]
    assert sum(map(len, parts)) == 34_308 and sum(map(len, essays)) == len(set.union(*essays)) == 3000
    assert len({corpus_digest(specs[name]) for name in ("wi.train", "wi.first", "wi.second")}) == 3
