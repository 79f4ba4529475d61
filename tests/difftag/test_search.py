import random
import re
from itertools import product

import pytest
import torch

from gec_eb_lib.difftag.lstm.symbols import UNK
from gec_eb_lib.difftag.search import Search, TagGuide, decode_tags
from gec_eb_lib.difftag.tags import TAGS, escape, make_tags, repair_tags, undo_tags
from gec_eb_lib.difftag.vocabulary import BorrowedTags
from gec_eb_lib.models.backends.opening import create_model
from gec_eb_lib.models.likelihood import token_log_probs
from gec_eb_lib.runtime.hardware import Hardware
from gec_eb_lib.settings import ModelSettings

SOURCES = ["he go to shop .", "go", "naïve 日本 <del> shoop go", "the the the"]


@pytest.fixture(params=["word", "char", "charcnn", "t5", "bart", "fairseq"])
def model(request):
    if request.param in ("word", "char", "charcnn"):
        return request.getfixturevalue("lstm")(request.param)
    if request.param == "fairseq":
        pytest.importorskip("fairseq")
    keys = {"backend": "fairseq"} if request.param == "fairseq" else {"family": request.param}
    text = ["he goes to the shop with a quick brown fox , and jumps over lazy dogs ."] * 5
    made = create_model(ModelSettings(vocabulary_size=300, **keys), text, Hardware(), 0)
    made.vocabulary = BorrowedTags(made)
    return made


def total(model, source, tagged, bias):
    ids = model.vocabulary.encode(tagged)
    (log_probs,) = token_log_probs(model, [model.vocabulary.encode_source(source)], [ids], [ids])
    return sum(log_probs) + bias * sum(word in TAGS for word in tagged.split())


def test_constrained_output_holds_the_source_whatever_the_model(model):
    found = decode_tags(model, list(map(escape, SOURCES)), Search(3, bias=8.0), "")
    assert any("<" in text for row in found for text, _ in row)
    for source, row in zip(SOURCES, found, strict=True):
        assert {undo_tags(text) for text, _ in row} == {source}


def test_the_constraints_let_every_tagged_target_through(model):
    rng, words = random.Random(0), ["he", "go", "goes", "to", "the", "shoop", "<del>", "."]
    for _ in range(20):
        source, target = (" ".join(rng.choices(words, k=rng.randint(1, 3))) for _ in range(2))
        guide = TagGuide(model, Search(1), [escape(source)])
        ids = [model.vocabulary.start, *model.vocabulary.encode(make_tags(source, target))]
        for n in range(1, len(ids)) if len(ids) <= guide.limits[0] + 1 else ():
            log_probs = torch.zeros(1, model.n_symbols)
            guide.steer(log_probs, torch.tensor([0]), torch.tensor([ids[:n]]))
            assert log_probs[0, ids[n]] == 0, (source, target, n)


def test_constrained_words_need_no_repair_and_the_bias_is_added_after_the_softmax(lstm):
    model, source = lstm(), "he go to shop"
    model.module.decoder.fc_out.bias.data[0] = -99  # fairseq's unused <s> would read back as <unk>
    (found,) = decode_tags(model, [source], Search(6, bias=3.0), "")
    assert len(found) == 6
    for text, score in found:
        assert repair_tags(text, source) == text
        assert score == pytest.approx(total(model, source, text, 3.0), abs=1e-3)


def test_a_wide_beam_finds_the_best_of_all_short_outputs(lstm):
    model, bias = lstm(text="a"), 1.5
    words = [w for n in range(8) for w in product(("a", *TAGS), repeat=n) if w.count("a") <= 3]
    valid = [text for text in map(" ".join, words) if repair_tags(text, "a") == text]
    valid = [text for text in valid if "</ins> <del>" not in text]  # a deletion comes first
    (found,) = decode_tags(model, ["a"], Search(200, bias), "")
    totals = {text: total(model, "a", text, bias) for text in valid}
    assert found[0][0] == max(totals, key=totals.get)
    assert {
        text for text, _ in found if len(text.split()) < 8 and text.count("a") <= 3 and "unk" not in text
    } <= set(valid)


def test_more_bias_makes_more_tags(lstm):
    outputs = [decode_tags(lstm(), SOURCES[:1], Search(5, bias), "")[0][0][0] for bias in (-9, 9)]
    assert outputs[0] == SOURCES[0] and outputs[1].count("<") > 3


def test_without_constraints_a_model_may_write_anything(lstm):
    (found,) = decode_tags(lstm(), SOURCES[:1], Search(3, constrained=False), "")
    assert undo_tags(found[0][0]) != SOURCES[0]


def test_pooled_copies_cost_only_what_the_tags_take(lstm):
    model, source = lstm(), "he go to shop"
    (found,) = decode_tags(model, [source], Search(3, bias=-9.0, pool_copies=True), "")
    symbols = model.vocabulary
    logits = model.decode(
        model.encode([symbols.encode_source(source)]), model.decoder_inputs([[symbols.encode(source)]])
    )
    of_tags = logits.softmax(-1)[:, list(symbols.tags)].sum(1)
    assert found[0] == (source, pytest.approx((1 - of_tags).log().sum().item(), abs=1e-4))


def test_a_barred_symbol_is_never_inserted_but_still_copied(lstm):
    model = lstm()
    model.module.decoder.fc_out.bias.data[[0, UNK]] = torch.tensor([-99.0, 3.0])

    def inserted(**options):
        (found,) = decode_tags(model, ["he rides"], Search(8, bias=4.0, **options), "")
        assert {undo_tags(text) for text, _ in found} == {"he rides"}
        return {w for text, _ in found for span in re.findall("<ins>(.*?)</ins>", text) for w in span.split()}

    assert "<unk>" in inserted()
    assert (words := inserted(never_inserted=(UNK,))) and "<unk>" not in words
