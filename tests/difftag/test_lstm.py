import pytest
import torch

from gec_eb_lib.difftag.lstm.model import LstmModel
from gec_eb_lib.difftag.lstm.places import REACH
from gec_eb_lib.difftag.lstm.symbols import PAD, UNK, count_symbols
from gec_eb_lib.difftag.tags import make_tags
from gec_eb_lib.experiment.base_model import to_pairs
from gec_eb_lib.methods.ce import gold_loss
from gec_eb_lib.models.likelihood import token_log_probs
from gec_eb_lib.search.beam import beam_search
from gec_eb_lib.text.examples import Example

PAIRS = [("he go to shop .", "he goes to the shop ."), ("go", "go ."), ("the shoop go", "the shop")]
EXAMPLES = [Example(source, (make_tags(source, target),)) for source, target in PAIRS]
KINDS = pytest.mark.parametrize(
    ("unit", "bidirectional", "keys"),
    [
        ("word", False, {}),
        ("word", True, {"shared_embeddings": True, "layers": 1}),
        ("char", True, {}),
        ("charcnn", False, {"shared_embeddings": True}),
    ],
)


def padded(rows):
    return torch.nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], True, PAD)


def gradients(model, loss):
    found = torch.autograd.grad(
        loss, list(model.module.parameters()), allow_unused=True, materialize_grads=True
    )
    return torch.cat([gradient.to_dense().flatten() for gradient in found])


@KINDS
def test_loss_and_gradient_are_fairseq_s_own(lstm, unit, bidirectional, keys):
    model = lstm(unit, bidirectional, **keys)
    pairs = to_pairs(model, EXAMPLES)
    ours = gold_loss(model, pairs, 0.0)
    sources, labels = padded([p.source for p in pairs]), padded([p.target for p in pairs])
    inputs = padded([(model.vocabulary.start, *p.target[:-1]) for p in pairs])
    encoded = model.module.encoder(sources, (sources != PAD).sum(1), enforce_sorted=False)
    logits, attention = model.module.decoder(inputs, encoded)
    theirs = torch.nn.functional.cross_entropy(logits.mT, labels, ignore_index=PAD, reduction="sum")
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(gradients(model, ours), gradients(model, theirs), atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(model.attention(pairs[0].source, pairs[0].target), attention[0])


@KINDS
@pytest.mark.parametrize("slope", [0, 1.5])
def test_the_search_s_steps_agree_with_the_whole_pass_after_saving(
    lstm, unit, bidirectional, keys, slope, tmp_path
):
    model = lstm(unit, bidirectional, attention_slope=slope, **keys)
    model.save(tmp_path)
    loaded = LstmModel.load(tmp_path, model.hardware)
    found = beam_search(loaded, [pair.source for pair in to_pairs(loaded, EXAMPLES)], 3)
    for pair, hypotheses in zip(to_pairs(model, EXAMPLES), found, strict=True):
        for h in hypotheses:
            (log_probs,) = token_log_probs(model, [pair.source], [h.ids], [h.ids])
            assert h.score == pytest.approx(sum(log_probs) / len(log_probs), abs=1e-4)


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("he go to", [0, 1, 2, 3]),
        ("he <ins> to the </ins> go", [0, 1, 1, 1, 1, 1, 2]),
        ("he <del> go </del> to <ins> the </ins>", [0, 1, 1, 2, 2, 3, 3, 3, 3]),
        ("he <del> go to </del> <ins> goes to the </ins> shop", [0, 1, 1, 2, 3, 3, 1, 2, 3, 3, 3, 4]),
    ],
)
@pytest.mark.parametrize("domains", [(), ("A",)])
def test_with_nothing_learnt_attention_falls_off_from_the_output_s_place(lstm, output, expected, domains):
    model = lstm(domains=domains, attention_slope=0.5)
    torch.nn.init.zeros_(model.module.decoder.attention.input_proj.weight)
    source = model.vocabulary.encode_source(" ".join([*domains, "he go to shop", *"." * 9]))
    logs = model.attention(source, model.vocabulary.encode(output)).log()
    for row, place in zip(logs, expected, strict=True):
        away = [min(abs(at - place - len(domains)), REACH) for at in range(len(source))]
        assert (row.max() - row).tolist() == pytest.approx([0.5 * n for n in away], abs=1e-5)


def test_the_vocabulary_keeps_the_commonest_words_and_each_tag_is_one_symbol():
    examples = [Example("", ("b <del> a </del> b c b a",))]
    words, letters = (count_symbols(examples, unit, 2, ()) for unit in ("word", "char"))
    assert words.pieces(words.encode("a c <ins> b")) == ["a", "<unk>", "<ins>", "b", "</s>"]
    assert letters.pieces(letters.encode("ac <ins> b")) == [" ", "a", "c", "<ins>", " ", "b", "</s>"]


def test_the_domain_comes_first_and_an_unknown_one_is_the_default():
    symbols = count_symbols([Example("", ("a",))], "word", 9, ["B", "A"])
    read = [symbols.pieces(symbols.encode_source(f"{domain} a")) for domain in "AZ"]
    assert read == [["<A>", "a", "</s>"], ["<B>", "a", "</s>"]]


def test_charcnn_tells_unknown_words_apart(lstm):
    model = lstm("charcnn")
    ids = model.vocabulary.encode_source("shoop shhop shoop")[:3]
    first, other, same = model.module.encoder.embed_tokens(torch.tensor(ids))
    assert UNK not in ids and torch.equal(first, same) and not torch.allclose(first, other)
