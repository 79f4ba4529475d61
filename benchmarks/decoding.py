"""Beam 5 in float32, against CTranslate2, transformers' generate and fairseq's generator."""

import importlib.util
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from benchmarks import peers, workload
from benchmarks.timing import race
from gec_eb_lib.models.batches import by_length
from gec_eb_lib.models.model import Model
from gec_eb_lib.models.vocabulary import Ids
from gec_eb_lib.search.beam import beam_search
from gec_eb_lib.search.best_first import best_first_search
from gec_eb_lib.search.decoding import BATCH_TOKENS, BEST_ONLY_MARGIN
from gec_eb_lib.search.prepacking import prepacked

N_SENTENCES = 400
SLOW_PEERS_EVERY = 4  # for n-best lists, they decode one batch in this many


def our_search(model: Model, sources: Sequence[Ids], best_only: bool = False) -> peers.Lists:
    search = partial(best_first_search, margin=BEST_ONLY_MARGIN) if best_only else beam_search
    return [[hypothesis.ids for hypothesis in row] for row in search(model, sources, peers.BEAM)]


def same_share(first: list[peers.Lists], second: list[peers.Lists], n_best: int) -> float:
    pairs = [pair for a, b in zip(first, second, strict=True) for pair in zip(a, b, strict=True)]
    return sum(a[:n_best] == b[:n_best] for a, b in pairs) / len(pairs)


def run() -> dict[str, float]:
    """Loading is not timed, and both we and CTranslate2 lay the weights out then."""
    ours = workload.cpu_model(float32=True)
    with prepacked([ours]):
        return measure(ours, workload.cpu_model(float32=True))


def measure(ours: Model, model: Model) -> dict[str, float]:
    """`model` has the same weights, for the peers."""
    sources = [model.vocabulary.encode(example.source) for example in workload.examples(N_SENTENCES)]
    batches = by_length(sources, len, BATCH_TOKENS["cpu"] // peers.BEAM)
    few = batches[0][:4]
    with tempfile.TemporaryDirectory() as scratch:
        ctranslate2 = peers.CTranslate2(model, workload.model_folder(), Path(scratch))
    rivals = {
        "best": partial(our_search, ours, best_only=True),
        "nbest": partial(our_search, ours),
        "ctranslate2_best": partial(ctranslate2, n_best=1),
        "ctranslate2_nbest": partial(ctranslate2, n_best=peers.BEAM),
        "transformers_best": partial(peers.transformers_generate, model, early_stopping=False),
    }
    seconds, lists = race(rivals, batches, few, "decoding")
    figures = {
        "decode_best": seconds["ctranslate2_best"] / seconds["best"],
        "decode_nbest": seconds["ctranslate2_nbest"] / seconds["nbest"],
        "decode_best_vs_transformers": seconds["transformers_best"] / seconds["best"],
        "decode_best_same_as_transformers": same_share(lists["best"], lists["transformers_best"], 1),
        "decode_best_same_as_first_of_nbest": same_share(lists["best"], lists["nbest"], 1),
        "decode_best_same_as_ctranslate2": same_share(lists["best"], lists["ctranslate2_best"], 1),
        "decode_top1_same_as_ctranslate2": same_share(lists["nbest"], lists["ctranslate2_nbest"], 1),
        **{f"{name}_sentences_per_second": N_SENTENCES / spent for name, spent in seconds.items()},
    }

    slow = {"transformers": partial(peers.transformers_generate, model)}
    if importlib.util.find_spec("fairseq"):
        slow["fairseq"] = partial(peers.fairseq_generate, model)
    seconds, lists = race(
        {**slow, "nbest": rivals["nbest"]}, batches[1::SLOW_PEERS_EVERY], few, "slower peers"
    )
    for name in slow:
        figures[f"decode_nbest_vs_{name}"] = seconds[name] / seconds["nbest"]
        figures[f"decode_top1_same_as_{name}"] = same_share(lists["nbest"], lists[name], 1)
        figures[f"decode_top5_same_as_{name}"] = same_share(lists["nbest"], lists[name], peers.BEAM)
    return figures
