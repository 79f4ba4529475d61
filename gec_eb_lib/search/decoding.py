"""Sentences in, hypotheses out: batching, sharing between processes, and sentences too long to decode."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial

from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.models.batches import by_length
from gec_eb_lib.models.model import Model
from gec_eb_lib.runtime import processes
from gec_eb_lib.runtime.hardware import explaining_memory
from gec_eb_lib.runtime.progress import progress
from gec_eb_lib.search.beam import Guide, beam_search, members_of
from gec_eb_lib.search.best_first import best_first_search
from gec_eb_lib.search.prepacking import prepacked

BATCH_TOKENS = {"cpu": 12_000, "cuda": 100_000}  # source tokens times beams
BEST_ONLY_MARGIN = 1.0  # log-probability by which a prefix may trail the leader


def decode(
    model: Model | Sequence[Model],
    sentences: Sequence[str],
    beam: int,
    best_only: bool = False,
    label: str = "decoding",
    margin: float = BEST_ONLY_MARGIN,
    guide: Callable[[Sequence[str]], Guide] | None = None,
) -> list[list[tuple[str, float]]]:
    """Each sentence's (output, mean token log-probability) pairs, best first.

    `best_only` is faster, and leaves out hypotheses more than about `margin` behind the best. A blank
    sentence, or one too long for the model, is its own only output. Several models are an ensemble.
    `guide` makes one for each batch of sentences, and the numbers are then totals.
    """
    members = members_of(model)
    model = members[0]
    if any(_symbols(member) != _symbols(model) for member in members[1:]):
        raise GecError(
            "the models of an ensemble must have the same vocabulary and prompt; others can only vote"
        )
    sources = {text: model.vocabulary.encode_source(text) for text in sentences if text.strip()}
    fitting = [sentence for sentence, ids in sources.items() if model.length_of(ids) < model.max_length]
    if n_copied := len(sources) - len(fitting):
        message = f"{n_copied} sentences of {model.max_length} subwords or more were copied, not corrected"
        warnings.warn(message, GecWarning, stacklevel=2)

    has_trees = not any(member.beams for member in members)
    n_tokens = batch_tokens(model, beam, has_trees and best_only and not guide)
    batches = processes.own_share(by_length(fitting, lambda sentence: len(sources[sentence]), n_tokens))
    search = (
        partial(best_first_search if has_trees else beam_search, margin=margin) if best_only else beam_search
    )
    found = {}
    with explaining_memory("lower `beam` or `n_candidates`"), prepacked(members):
        for batch in progress(batches, label=label, unit="batch"):
            guided = partial(beam_search, guide=guide(batch)) if guide else search
            results = guided(members, [sources[sentence] for sentence in batch], beam)
            for sentence, hypotheses in zip(batch, results, strict=True):
                found[sentence] = [(model.vocabulary.decode(h.ids, sentence), h.score) for h in hypotheses]
    for share in processes.from_all(found):
        found = found | share
    return [found.get(sentence) or [(sentence, 0.0)] for sentence in sentences]


def batch_tokens(model: Model, beam: int, is_sparse: bool) -> int:
    """A CPU reads every weight at each step, even for few prefixes. Sleeping beams leave room for more."""
    device = model.hardware.device.type
    return BATCH_TOKENS[device] * model.batch_scale * (2 if is_sparse and device == "cpu" else 1) // beam


def _symbols(model: Model) -> tuple[object, ...]:
    vocabulary = model.vocabulary
    return vocabulary.start, vocabulary.end, vocabulary.prompt, vocabulary.pieces(range(model.n_symbols))
