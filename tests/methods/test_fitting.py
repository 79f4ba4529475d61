import random

import pytest
from rapidfuzz.distance import OSA

from gec_eb_lib.corpora.catalogue import catalogue
from gec_eb_lib.corpora.loading import load_corpus
from gec_eb_lib.methods.fitting import aligned, fit_candidates, fit_ids, fit_words
from gec_eb_lib.text.alignment import Span, has_spacy_model, load_annotator, plain_alignment
from gec_eb_lib.text.alignment import errant_alignments as alignments
from gec_eb_lib.text.corruption import corrupt
from tests.tiny import SENTENCES, tiny_model

needs_spacy = pytest.mark.skipif(not has_spacy_model(), reason="needs spaCy's English model")


@pytest.mark.parametrize(
    ("candidate", "target", "fitted"),
    [
        ("acd", "abcd", "a_cd"),
        ("abxcd", "abcd", "abcd"),
        ("axcd", "abcd", "axcd"),
        ("bacde", "abcd", "bacd"),
        ("", "ab", "__"),
        ("ab", "", ""),
        ("bcde", "abcd", "bcde"),  # equally long, so left alone, as in the authors' code
    ],
)
def test_dropping_and_padding(candidate, target, fitted):
    assert "".join(fit_ids(candidate, target, "_")) == fitted


def test_the_decoder_reads_the_fitted_candidate_shifted_right():
    model = tiny_model("t5")
    a, b, c, d, vocabulary = 10, 11, 12, 13, model.vocabulary
    fitted = vocabulary.enclose(fit_ids([a, c, d], [a, b, c, d], vocabulary.pad))
    assert model.decoder_inputs([[fitted]]).tokens.tolist() == [vocabulary.start, a, vocabulary.pad, c, d]


def test_matched_words_stay_in_step_with_the_labels():
    candidate, target = [(1,), (2, 3), (9, 9), (4,)], [(1,), (2, 5, 3), (4,), (6, 7)]
    spans = [Span(1, 1), Span(1, 1), Span(1, 0), Span(1, 1), Span(0, 1)]
    assert fit_words(candidate, target, spans, pad=0) == (1, 2, 0, 3, 4, 0, 0)


def test_plain_alignment_is_a_cheapest_one():
    rng = random.Random(0)
    for _ in range(1000):
        candidate, target = ("".join(rng.choices("abc", k=rng.randrange(9))) for _ in range(2))
        spans = list(aligned(candidate, target, plain_alignment(candidate, target)))
        assert ("".join(made for made, _ in spans), "".join(wanted for _, wanted in spans)) == (
            candidate,
            target,
        )
        assert sum(made != wanted for made, wanted in spans) == OSA.distance(candidate, target)


@pytest.mark.parametrize("alignment", ["plain", pytest.param("errant", marks=needs_spacy)])
def test_a_fitted_candidate_always_has_the_targets_length(alignment):
    vocabulary, rng = tiny_model("t5").vocabulary, random.Random(0)
    pairs = [(corrupt(target, rng, 0.4), target) for target in SENTENCES * 20]
    pairs += [(a, b) for a in ["", "señor \u00a0 €", *SENTENCES] for b in ["", *SENTENCES]]
    for (candidate, target), ids in zip(pairs, fit_candidates(pairs, vocabulary, alignment), strict=True):
        assert len(ids) == len(vocabulary.encode(target))
        assert ids[-1] == vocabulary.end
        assert candidate != target or ids == vocabulary.encode(target)


@needs_spacy
def test_errant_pairs_the_words_that_belong_together():
    """By edit distance alone, `goes` may as well stand for `often`."""
    (spans,) = alignments([("He goes home .", "He went often home .")])
    assert spans == [Span(1, 1), Span(1, 1), Span(0, 1), Span(1, 1), Span(1, 1)]


@needs_spacy
def test_the_shortcuts_give_errants_own_alignment():
    pairs = [(e.source, e.target) for e in load_corpus(catalogue()["sample.dev"])]
    annotator = load_annotator()
    for pair, ours in zip(pairs, alignments(pairs), strict=True):
        steps = annotator.align(*map(annotator.parse, pair)).align_seq
        assert ours == [Span(step[2] - step[1], step[4] - step[3]) for step in steps], pair
