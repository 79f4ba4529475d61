"""Beam 5, against CTranslate2, transformers' generate and fairseq's generator. Those work in float32."""

import importlib.util
import tempfile
from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from benchmarks import peers, workload
from benchmarks.timing import race
from gec_eb_lib.models.batches import by_length
from gec_eb_lib.models.model import Model
from gec_eb_lib.models.vocabulary import Ids
from gec_eb_lib.search.beam import beam_search
from gec_eb_lib.search.best_first import best_first_search
from gec_eb_lib.search.decoders import RIVALS_MARGIN
from gec_eb_lib.search.decoding import BEST_ONLY_MARGIN, batch_tokens
from gec_eb_lib.search.prepacking import prepacked

N_SENTENCES = 400
N_FOR_SLOW_PEERS = 50


def our_search(model: Model, sources: Sequence[Ids], margin: float = 0.0) -> peers.Lists:
    """With a margin, the best-only search."""
    search = partial(best_first_search, margin=margin) if margin else beam_search
    return [[hypothesis.ids for hypothesis in row] for row in search(model, sources, peers.BEAM)]


def same_share(first: list[peers.Lists], second: list[peers.Lists], n_best: int) -> float:
    pairs = list(zip(chain(*first), chain(*second), strict=True))
    return sum(a[:n_best] == b[:n_best] for a, b in pairs) / len(pairs)


def run() -> dict[str, float]:
    """Loading is not timed, and both we and CTranslate2 lay the weights out then."""
    ours, theirs = workload.cpu_model(), workload.cpu_model(float32=True)
    sources = [ours.vocabulary.encode(example.source) for example in workload.examples(N_SENTENCES)]
    with prepacked([ours]):
        return against_ctranslate2(ours, theirs, sources) | against_slow_peers(ours, theirs, sources)


def against_ctranslate2(ours: Model, theirs: Model, sources: Sequence[Ids]) -> dict[str, float]:
    """Both sides get the batches that our search would choose."""
    with tempfile.TemporaryDirectory() as scratch:
        ctranslate2 = peers.CTranslate2(theirs, workload.model_folder(), Path(scratch))
    best_only = {
        "best": partial(our_search, ours, margin=BEST_ONLY_MARGIN),
        "test": partial(our_search, ours, margin=RIVALS_MARGIN),
        "ctranslate2_best": partial(ctranslate2, n_best=1),
    }
    full = {"nbest": partial(our_search, ours), "ctranslate2_nbest": partial(ctranslate2, n_best=peers.BEAM)}
    seconds, lists = {}, {}
    for rivals in (best_only, full):
        batches = by_length(sources, len, batch_tokens(ours, peers.BEAM, rivals is best_only))
        spent, found = race(rivals, batches, batches[0][:4], "decoding")
        seconds, lists = seconds | spent, lists | found
    return {
        "decode_best": seconds["ctranslate2_best"] / seconds["best"],
        "decode_test": seconds["ctranslate2_best"] / seconds["test"],
        "decode_nbest": seconds["ctranslate2_nbest"] / seconds["nbest"],
        "decode_best_same_as_first_of_nbest": same_share(lists["best"], lists["nbest"], 1),
        "decode_test_same_as_first_of_nbest": same_share(lists["test"], lists["nbest"], 1),
        "decode_top1_same_as_ctranslate2": same_share(lists["nbest"], lists["ctranslate2_nbest"], 1),
        **{f"{name}_sentences_per_second": len(sources) / spent for name, spent in seconds.items()},
    }


def against_slow_peers(ours: Model, theirs: Model, sources: Sequence[Ids]) -> dict[str, float]:
    """On one batch, of sentences of middling length."""
    batch = sorted(sources, key=len)[(len(sources) - N_FOR_SLOW_PEERS) // 2 :][:N_FOR_SLOW_PEERS]
    slow = {"transformers": partial(peers.transformers_generate, theirs)}
    if importlib.util.find_spec("fairseq"):
        slow["fairseq"] = partial(peers.fairseq_generate, theirs)
    others = {
        "nbest": partial(our_search, ours),
        "best": partial(our_search, ours, margin=BEST_ONLY_MARGIN),
        "generate": partial(peers.transformers_generate, theirs, early_stopping=False),
    }
    seconds, lists = race(slow | others, [batch], batch[:2], "slower peers")
    figures = {
        "decode_best_vs_transformers": seconds["generate"] / seconds["best"],
        "decode_best_same_as_transformers": same_share(lists["best"], lists["generate"], 1),
    }
    for name in slow:
        figures[f"decode_nbest_vs_{name}"] = seconds[name] / seconds["nbest"]
        figures[f"decode_top1_same_as_{name}"] = same_share(lists["nbest"], lists[name], 1)
        figures[f"decode_top5_same_as_{name}"] = same_share(lists["nbest"], lists[name], peers.BEAM)
    return figures
