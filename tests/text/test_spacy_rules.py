import pytest

from gec_eb_lib.corpora.catalogue import catalogue
from gec_eb_lib.corpora.loading import load_corpus
from gec_eb_lib.text.alignment import has_spacy_model, load_annotator


@pytest.mark.skipif(not has_spacy_model(), reason="needs the spaCy model")
def test_remembered_rules_match_as_spacy_s_own():
    nlp = load_annotator().nlp
    ruler = nlp.get_pipe("attribute_ruler")
    sentences = [example.source for example in load_corpus(catalogue()["sample.test"])]
    sentences += ["", "I'm gonna  go, but he ain't; WON'T you? Let's not, it's got to be.\n"]
    for doc in nlp.pipe(sentences, disable=["attribute_ruler", "lemmatizer"]):
        assert ruler.match(doc) == type(ruler).match(ruler, doc)
