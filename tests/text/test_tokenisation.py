import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gec_eb_lib.corpora.catalogue import catalogue
from gec_eb_lib.corpora.loading import load_corpus
from gec_eb_lib.errors import GecError
from gec_eb_lib.text.tokenisation import retokenise, tokenise


@pytest.mark.parametrize(
    ("style", "raw", "expected"),
    [
        ("spacy", "A well-known shop, his/her own.", "A well - known shop , his / her own ."),
        ("nltk", "A well-known shop, his/her own.", "A well-known shop , his/her own ."),
        ("spacy", "I can't, cannot; it’s Mr. O'Neil's.", "I ca n't , can not ; it ’s Mr. O'Neil 's ."),
        ("nltk", '"Pay $1,200.50 (e.g. at 9:30)..."', '" Pay $ 1,200.50 ( e.g. at 9:30 ) ... "'),
        (
            "spacy",
            "See https://example.org/a-b, jo@example.org.",
            "See https://example.org/a-b , jo@example.org .",
        ),
        ("plain", "Він п'є будь-що,\xa0«ча\u0301й».", "Він п'є будь-що , « ча\u0301й » ."),
        ("plain", "यह किताब है।", "यह किताब है ।"),
        ("none", " Left  alone. ", "Left alone."),
    ],
)
def test_tokenise(style, raw, expected):
    assert tokenise(raw, style) == expected


@pytest.mark.parametrize(
    ("style", "source", "output"),
    [
        ("nltk", "a well-known shop", "a well - known shop"),
        ("spacy", "a well - known shop", "a well-known shop"),
        ("nltk", "his/her turn - or not", "his / her turn-or not"),
        ("spacy", "I do n't know , sorry .", "I don't know, sorry."),
        ("nltk", "It 's so , we can not", "It ' s so, we cannot"),
        ("nltk", "at home.He left,too", "at home . He left , too"),
        ("nltk", "the `` best '' one", 'the "best" one'),
        ("spacy", 'it \'s " fine "', "it’s “fine”"),
        ("spacy", "i m sure , do nt go", "im sure, dont go"),
        ("plain", "коштує 5\xa0€", "коштує 5 €"),
    ],
)
def test_respacing_is_no_edit(style, source, output):
    assert retokenise(output, source, style) == source


@pytest.mark.parametrize(
    ("style", "source", "output", "expected"),
    [
        ("spacy", "thanks alot", "thanks a lot!", "thanks a lot !"),
        ("spacy", "every day life", "everyday life", "everyday life"),
        ("spacy", "in2010", "in 2010", "in 2010"),
        ("nltk", "its late", "it's late", "it 's late"),
        ("nltk", "he do it", "he does n ' t", "he does n't"),
        ("nltk", "a well known shop", "a well - known shop", "a well-known shop"),
        ("spacy", "a well known shop", "a well-known shop", "a well - known shop"),
        ("nltk", "a well-knwon shop", "a well - known shop", "a well-known shop"),
        ("nltk", "two parent - her", "two parents - his", "two parents - his"),
        ("nltk", "at home.he left", "at home. He left", "at home . He left"),
        ("nltk", "a shop", "", ""),
        ("none", "a well-known shop", "a well - known  shop.", "a well - known  shop."),
    ],
)
def test_real_corrections_survive(style, source, output, expected):
    assert retokenise(output, source, style) == expected


pieces = st.lists(st.sampled_from(["a", "do", "n't", "'s", "7", "can", "not", *"-/.,(ñ\xa0", " ", " ", " "]))
sentences = pieces.map(lambda parts: " ".join(filter(None, "".join(parts).strip().split(" "))))


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(sentences, sentences, st.sampled_from(["spacy", "nltk", "plain"]))
def test_only_spacing_ever_changes(output, source, style):
    characters = "".join(output.split())
    assert "".join(retokenise(output, source, style).split()) == characters
    assert "".join(tokenise(output, style).split()) == characters
    assert retokenise(source + " ", source, style) == source  # the space defeats the shortcut for a copy


def test_an_unknown_style_lists_the_known():
    with pytest.raises(GecError, match="spacy, nltk, plain, char, none"):
        retokenise("a", "a", "moses")


def test_the_text_layer_imports_neither_spacy_nor_torch():
    code = "import sys, gec_eb_lib.corpora.loading as c; c.tokenise('a', 'spacy'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"spacy", "torch"} & set(modules.split())


@pytest.mark.parametrize("name", ["conll13", "conll14", "bea.dev", "jfleg.test", "cweb-s.dev"])
def test_gold_references_come_through(corpora_dir, name):
    spec = catalogue()[name]
    examples = load_corpus(spec)
    for respace in (str, lambda sentence: tokenise(sentence, "spacy")):
        same = [retokenise(respace(e.target), e.source, spec.tokenisation) == e.target for e in examples]
        assert sum(same) > 0.985 * len(same)
