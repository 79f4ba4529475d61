"""Stage 3 in miniature, as we run it against a plain float32 run on transformers' own code."""

from collections.abc import Callable
from dataclasses import replace

from benchmarks import peers, workload
from benchmarks.decoding import our_search
from benchmarks.plain_training import plain_rewards, plain_updater
from benchmarks.timing import race
from gec_eb_lib.methods.ce import CrossEntropy, Setup
from gec_eb_lib.methods.da import DataAugmentation
from gec_eb_lib.methods.dm import DataManipulation
from gec_eb_lib.models.batches import Batch
from gec_eb_lib.search.decoders import RIVALS_MARGIN
from gec_eb_lib.search.prepacking import prepacked
from gec_eb_lib.settings import Stage
from gec_eb_lib.training.loop import Updater


def stage_three(is_plain: bool) -> Callable[[Batch], None]:
    """Candidates, one update each of CE, DA and DM, and the best output."""
    model = workload.cpu_model(float32=is_plain)
    setup = Setup(model, Stage(), 1, 0)
    ce, da = (
        plain_updater(setup) if is_plain else Updater(kind(setup))
        for kind in (CrossEntropy, DataAugmentation)
    )
    dm = DataManipulation(setup)

    def work(batch: Batch) -> None:
        sources = [pair.source for pair in batch]
        if is_plain:
            peers.transformers_generate(model, sources)
            peers.transformers_generate(model, sources)
            plain_rewards(model, batch, dm.rewards.dev_gradient.vector, da.gradient)
        else:
            with prepacked([model]):
                our_search(model, sources)
                our_search(model, sources, RIVALS_MARGIN)
            dm.rewards.of(batch)
        ce.step([replace(pair, candidates=()) for pair in batch], 0.0)
        da.step(batch, 0.0)
        da.step(dm.prepare(batch, 0), 0.0)

    return work


def run() -> dict[str, float]:
    (batch,) = workload.typical_batches(workload.cpu_model(), 1)
    seconds, _ = race(
        {"ours": stage_three(False), "plain": stage_three(True)}, [batch], batch[:1], "end to end"
    )
    return {"end_to_end": seconds["plain"] / seconds["ours"]}
