"""Peak memory of a streamed stage, over one and ten million synthetic pairs."""

import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path

from gec_eb_lib.corpora.catalogue import CorpusSpec, catalogue
from gec_eb_lib.corpora.loading import load_corpus
from gec_eb_lib.experiment import Experiment
from gec_eb_lib.experiment.base_model import streamed_batches
from gec_eb_lib.methods.ce import CrossEntropy, Setup
from gec_eb_lib.models.backends.opening import create_model
from gec_eb_lib.profiles import Profile
from gec_eb_lib.runtime.progress import progress
from gec_eb_lib.settings import Augmentation, ModelSettings, Stage
from gec_eb_lib.text.corruption import synthetic_pairs
from gec_eb_lib.training.loop import Updater

SHARD, N_SHARDS = 1_000_000, 10
# Every pair is read, encoded and batched, but training on every batch would take days.
TRAIN_EVERY = 200


def clean_sentences() -> list[str]:
    return [example.target for example in load_corpus(catalogue()["sample.train"])]


def write_shards(folder: Path) -> list[str]:
    """A running number keeps bringing new words, as a real corpus does, so no cache can hold them all."""
    pairs = cycle([pair for seed in range(20) for pair in synthetic_pairs(clean_sentences(), seed)])
    paths = [folder / f"{i}.tsv" for i in range(N_SHARDS)]
    for i, path in enumerate(progress(paths, label="writing shards", unit="shard")):
        with path.open("w", encoding="utf-8") as stream:
            for n, pair in enumerate(islice(pairs, SHARD), i * SHARD):
                stream.write(f"{pair.source} {n // 4}\t{pair.target} {n // 4}\n")
    return [str(path) for path in paths]


def peak_gigabytes(shards: list[str]) -> float:
    stage = Stage(corpora=("shards",), stream=True, max_updates=1)
    profile = Profile(
        base=(stage,),
        finetune=Stage(corpora=("sample.train",)),
        augmentation=Augmentation(alignment="plain"),
        tests=("sample.test",),
        corpora=(CorpusSpec("shards", tuple(shards)),),
    )
    space = Experiment(profile, Path(shards[0]).parent, "ce").space
    model = create_model(ModelSettings(vocabulary_size=2000), clean_sentences(), space.cache.hardware)
    updater, n_left = Updater(CrossEntropy(Setup(model, stage, 1, 0))), SHARD * len(shards)
    with progress(total=n_left, label="streaming", unit="pair") as bar:
        for i, batch in enumerate(streamed_batches(space, model, stage)):
            if i % TRAIN_EVERY == 0:
                updater.step(batch, 1e-4)
            bar.update(len(batch))
            if (n_left := n_left - len(batch)) <= 0:
                break
    return (
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    )


def run() -> dict[str, float]:
    # A process for each, forked from a small server: a child's peak starts at its parent's.
    context, peaks = get_context("forkserver"), []
    with tempfile.TemporaryDirectory() as scratch:
        shards = write_shards(Path(scratch))
        for n_shards in (1, N_SHARDS):
            with ProcessPoolExecutor(1, context) as pool:
                peaks.append(pool.submit(peak_gigabytes, shards[:n_shards]).result())
    return {"stream_1m_gb": peaks[0], "stream_10m_gb": peaks[1], "stream_growth": peaks[1] / peaks[0]}
