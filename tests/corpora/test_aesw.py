import bz2
import tracemalloc

import pytest

from gec_eb_lib.corpora.aesw import stream_aesw
from gec_eb_lib.corpora.catalogue import CorpusSpec
from gec_eb_lib.corpora.loading import load_corpus
from gec_eb_lib.errors import GecError

XML = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE training SYSTEM "absent.dtd">
<training><header>No sentence.</header>
<par pid="1" domain="Earth Science"><part>
<sentence sid="1.0">A well<del> </del><ins>-</ins>known r<del>o</del><ins>ô</ins>le of _MATH_ &amp; co
 isn't<del>,</del> new. </sentence></part></par>
<sentence sid="2.0"><ins>All new.</ins></sentence>
<sentence sid="2.1">Fine.</sentence>
</training>
"""


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xml", XML.encode()),
        ("a.XML.bz2", bz2.compress(XML.encode())),
        ("a.xml", ("\n\n" + XML).replace("\n", "\r\n").encode("utf-16")),
    ],
)
def test_pairs_are_tokenised_and_know_their_domain(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    examples = load_corpus(CorpusSpec("mine", (str(tmp_path / name),), tokenisation="nltk"))
    assert [(e.source, e.target, e.domain) for e in examples] == [
        (
            "A well known role of _MATH_ & co is n't , new .",
            "A well-known rôle of _MATH_ & co is n't new .",
            "Earth Science",
        ),
        ("Fine .", "Fine .", ""),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            '<!DOCTYPE a [<!ENTITY e SYSTEM "secret.txt">]>\n<a><sentence>&e;</sentence></a>',
            "line 1: the entity",
        ),
        ('<!DOCTYPE a [\n<!ENTITY e "ee">]><a/>', "line 2: the entity 'e'"),
        ('<!DOCTYPE a SYSTEM "a.dtd"><a><sentence>&nbsp;</sentence></a>', "the entity 'nbsp'"),
        ("\n<a>\n<sentence>x <del>y</sentence></a>", "line 3: this is not well-formed XML .mismatched tag"),
        ("<a><sentence>x</sentence>", "not well-formed"),
        ("<sentence>x<sentence>y</sentence></sentence>", "inside another"),
        ("", "no sentences"),
        (bz2.compress(XML.encode())[:-9], "bzip2 file is damaged"),
    ],
)
def test_a_bad_file_gets_one_message(tmp_path, content, message):
    (tmp_path / "a.xml").write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(GecError, match=f"a.xml.*{message}"):
        load_corpus(CorpusSpec("mine", (str(tmp_path / "a.xml"),)))


def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr("gec_eb_lib.text.reading._BLOCK_BYTES", 4096)
    (tmp_path / "a.xml").write_text(f"<sentence>{'word ' * 100}</sentence>\n" * 4000)
    tracemalloc.start()
    assert sum(1 for _ in stream_aesw(tmp_path / "a.xml")) == 4000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500_000


def test_real_sentences_without_a_root(corpora_dir):
    examples = list(stream_aesw(corpora_dir / "format-samples" / "aesw.sentences.sample.txt"))
    assert len(examples) == 9 and sum(e.source != e.target for e in examples) == 8
