"""Checks CUDA against the CPU, and times training and decoding at transformer-big size.

    python -m benchmarks.gpu [--json]

It needs no network, fairseq or spaCy. For the timings, the weights are random and so are the sentences' ids.
"""

import argparse
import json
import random
import string
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial

import torch
import transformers

from benchmarks.gpu_profile import whole_profile
from gec_eb_lib.errors import GecError
from gec_eb_lib.methods.ce import CrossEntropy, Setup
from gec_eb_lib.methods.da import DataAugmentation
from gec_eb_lib.methods.dm import DataManipulation
from gec_eb_lib.models.backends.hub_vocabulary import train_tokenizer
from gec_eb_lib.models.backends.opening import create_model, open_any
from gec_eb_lib.models.backends.sizes import SHAPES, Shape
from gec_eb_lib.models.batches import Batch, Pair, by_length, count_tokens, shuffled_batches
from gec_eb_lib.models.model import Model
from gec_eb_lib.runtime.hardware import Hardware, choose_hardware
from gec_eb_lib.search.beam import beam_search
from gec_eb_lib.search.best_first import best_first_search
from gec_eb_lib.search.decoding import BATCH_TOKENS, BEST_ONLY_MARGIN
from gec_eb_lib.settings import ModelSettings, Reweighting, Stage
from gec_eb_lib.training.loop import Updater, train

N_SYMBOLS, N_CANDIDATES, N_TIMED = 10_000, 5, 8
# Dense bfloat16 TFLOP/s, from the makers' data sheets. For another card, give --peak.
PEAKS = {"H100 80GB HBM3": 989, "H200": 989, "A100": 312}
# The released 9,000 tokens count the target and five candidates.
BATCH_SIZES = {"released": 1_500, "large": 32_768}
TOLERANCES = {torch.float32: 1e-3, torch.bfloat16: 1e-1}


def random_model(family: str, size: str, hardware: Hardware) -> Model:
    rng = random.Random(0)
    words = ["".join(rng.choices(string.ascii_lowercase, k=7)) for _ in range(20_000)]
    if family == "llama":
        return random_language_model(words, SHAPES[size], hardware)
    settings = ModelSettings(family=family, size=size, vocabulary_size=N_SYMBOLS)  # type: ignore[arg-type]
    return create_model(settings, words, hardware)


def random_language_model(words: list[str], shape: Shape, hardware: Hardware) -> Model:
    sizes = {"hidden_size": shape.width, "intermediate_size": shape.hidden_width, "vocab_size": N_SYMBOLS}
    config = transformers.LlamaConfig(
        num_hidden_layers=shape.n_layers, num_attention_heads=shape.n_heads, **sizes
    )
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as folder:
        transformers.LlamaForCausalLM(config).save_pretrained(folder)
        train_tokenizer(words, N_SYMBOLS).save_pretrained(folder)
        return open_any(folder, hardware)


def random_pairs(model: Model, n_pairs: int) -> list[Pair]:
    """Shaped like W&I: about 24 subwords, and candidates whose tree holds about three times as many."""
    rng, vocabulary = random.Random(0), model.vocabulary

    def changed(ids: Sequence[int], symbols: Sequence[int]) -> tuple[int, ...]:
        where = rng.randrange(len(ids) - 1)
        return (*ids[:where], rng.choice(symbols), *ids[where + 1 :])

    pairs, words = [], range(3, N_SYMBOLS)
    for _ in range(n_pairs):
        length = min(max(round(rng.lognormvariate(3.0, 0.55)), 2), 120)
        target = vocabulary.enclose(rng.choices(words, k=length))
        others = [changed(target, [vocabulary.pad, *rng.sample(words, 3)]) for _ in range(N_CANDIDATES - 1)]
        pairs.append(Pair(changed(target, words), target, (target, *others)))
    return pairs


def outcomes(family: str, hardware: Hardware) -> tuple[dict[str, torch.Tensor], list[tuple[int, ...]]]:
    model = random_model(family, "small", hardware)
    pairs = random_pairs(model, 40)
    batch, setup = pairs[:24], Setup(model, Stage(label_smoothing=0.1, clip_norm=0), 1, 0)
    updater, dm = Updater(DataAugmentation(setup)), DataManipulation(setup)
    dm.rewards.measure_dev_gradient(pairs[24:])
    found = {"rewards": dm.rewards.of(batch), "loss": updater.step(batch, 0.0)[0]}
    found["gradient"] = updater.gradient.vector
    beams = beam_search(model, [pair.source for pair in batch], N_CANDIDATES)
    found["beam_scores"] = torch.tensor([row[0].score for row in beams])
    search = beam_search if model.beams else best_first_search
    best = search(model, [pair.source for pair in batch], N_CANDIDATES, margin=BEST_ONLY_MARGIN)
    found["best_first_scores"] = torch.tensor([row[0].score for row in best])
    return {name: value.double().cpu() for name, value in found.items()}, [row[0].ids for row in beams]


def agreement(device: torch.device) -> tuple[dict[str, float], list[str]]:
    """Relative errors against the CPU's float32, and which of them are too large."""
    figures, faults = {}, []
    for family in ("t5", "bart", "llama"):
        expected, expected_outputs = outcomes(family, Hardware())
        for dtype, tolerance in TOLERANCES.items():
            found, outputs = outcomes(family, Hardware(device, dtype))
            prefix = f"{family}_{str(dtype).removeprefix('torch.')}"
            for name, value in found.items():
                key = f"{prefix}_{name}_error"
                figures[key] = float((value - expected[name]).norm() / expected[name].norm())
                if not figures[key] < tolerance:
                    faults.append(f"{key} is {figures[key]:.2g}, above {tolerance}")
            if dtype == torch.float32:  # random weights leave near-ties, which bfloat16 breaks otherwise
                same = [a == b for a, b in zip(outputs, expected_outputs, strict=True)]
                figures[f"{prefix}_same_outputs"] = sum(same) / len(same)
                if sum(same) < 0.9 * len(same):
                    faults.append(f"{prefix}: only {sum(same)} of {len(same)} outputs equal the CPU's")
    return figures, faults


def pass_flops(batch: Batch, inputs: Callable[[Pair], Sequence[tuple[int, ...]]]) -> tuple[float, float]:
    """Forward FLOPs of the encoder and of the decoder: weight products on distinct, real tokens alone."""
    shape = SHAPES["big"]
    attention, feed_forward = 4 * shape.width**2, 2 * shape.width * shape.hidden_width
    n_nodes = sum(len({ids[:t] for ids in inputs(pair) for t in range(len(ids))}) for pair in batch)
    layers = shape.n_layers * (attention * 3 // 2 + feed_forward)  # cross-attention is half on each side
    n_source = sum(len(pair.source) for pair in batch)
    return 2 * n_source * layers, 2 * n_nodes * (layers + shape.width * N_SYMBOLS)


def update_flops(batch: Batch) -> float:
    return 3 * sum(pass_flops(batch, lambda pair: (pair.target, *pair.candidates)))


def reward_flops(batch: Batch) -> float:
    encoder, decoder = pass_flops(batch, lambda pair: [pair.target])
    return encoder + (1 + N_CANDIDATES) * (2 * encoder + 3 * decoder)


def seconds_and_memory(work: Callable[[], object]) -> tuple[float, float]:
    """The second of two runs is timed. Memory is the peak allocated, in GiB."""
    work()
    torch.cuda.synchronize()
    torch.cuda.reset_peak_memory_stats()
    started = time.perf_counter()
    work()
    torch.cuda.synchronize()
    return time.perf_counter() - started, torch.cuda.max_memory_allocated() / 2**30


def time_method(
    name: str, model: Model, pairs: list[Pair], batch_tokens: int, peak: float
) -> dict[str, float]:
    """One block of the real training loop, with the paper's dropout and label smoothing."""
    stage = Stage(batch_tokens=batch_tokens, dropout=0.3, label_smoothing=0.1)
    if name == "ce":
        pairs = [Pair(pair.source, pair.target) for pair in pairs]
    batches = shuffled_batches(pairs, batch_tokens, random.Random(0))[:N_TIMED]
    setup = Setup(model, stage, len(batches), 0, reweighting=Reweighting(min_blocks=1), dev=pairs[:200])
    kind = {"ce": CrossEntropy, "da": DataAugmentation, "dm": DataManipulation}[name]
    seconds, memory = seconds_and_memory(lambda: train(kind(setup), batches))
    method = kind(setup)
    flops = sum(update_flops(method.prepare(batch, 0)) for batch in batches)
    flops += sum(map(reward_flops, batches)) if name == "dm" else 0
    figures = {"tokens_per_second": sum(map(count_tokens, batches)) / seconds, "gib": memory}
    return figures | {"tflops": flops / seconds / 1e12, "share_of_peak": flops / seconds / 1e12 / peak}


def time_decoding(model: Model, pairs: list[Pair]) -> dict[str, float]:
    """Random weights end sentences at random, so each output is held to its source's length."""
    batches = by_length([pair.source for pair in pairs], len, BATCH_TOKENS["cuda"] // N_CANDIDATES)
    seconds, memory = seconds_and_memory(
        lambda: [beam_search(model, batch, N_CANDIDATES, lengths=[*map(len, batch)]) for batch in batches]
    )
    return {
        "sentences_per_second": len(pairs) / seconds,
        "tokens_per_second": count_tokens(pairs) / seconds,
        "gib": memory,
    }


def check_steps(model: Model, pairs: list[Pair]) -> list[str]:
    """No step makes the host wait, and running out of memory names the setting to change."""
    faults, setup = [], Setup(model, Stage(dropout=0.3, label_smoothing=0.1), 1, 0)
    step, rewards = Updater(DataAugmentation(setup)).step, DataManipulation(setup).rewards.of
    for name, work in {"an update": partial(step, rate=0.0), "the rewards": rewards}.items():
        work(pairs[:64])
        torch.cuda.set_sync_debug_mode("error")
        try:
            work(pairs[64:128])
        except RuntimeError as error:
            faults.append(f"{name} made the host wait: {error}")
        torch.cuda.set_sync_debug_mode("default")
    torch.cuda.empty_cache()
    total = torch.cuda.get_device_properties(model.hardware.device).total_memory
    torch.cuda.set_per_process_memory_fraction(min((torch.cuda.memory_reserved() + 2**31) / total, 1.0))
    try:
        train(DataAugmentation(setup), [pairs[:2000]])
        faults.append("an oversized batch did not run out of memory")
    except GecError as error:
        faults += [] if "accumulate" in str(error) else [f"running out of memory said: {error}"]
    torch.cuda.set_per_process_memory_fraction(1.0)
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--json", action="store_true", help="print one flat object")
    parser.add_argument("--peak", type=float, help="the card's dense bfloat16 TFLOP/s")
    parser.add_argument(
        "--large", type=int, default=BATCH_SIZES["large"], help="gold tokens in the large batch"
    )
    arguments = parser.parse_args()
    hardware = choose_hardware()
    if hardware.device.type != "cuda":
        sys.exit("This check needs a CUDA device, and torch finds none.")
    peak = arguments.peak or next(
        (value for card, value in PEAKS.items() if card in hardware.describe()), None
    )
    if not peak:
        sys.exit(f"The peak rate of {hardware.describe()} is not known here: give it with --peak.")
    print(f"{hardware.describe()}, torch {torch.__version__}", file=sys.stderr)

    figures, faults = agreement(hardware.device)
    of_profile, its_faults = whole_profile()
    figures, faults = figures | of_profile, faults + its_faults
    model = random_model("bart", "big", hardware)  # BART's layers are those of fairseq's Transformer
    pairs = random_pairs(model, N_TIMED * arguments.large // 24)
    for size, batch_tokens in {**BATCH_SIZES, "large": arguments.large}.items():
        for name in ("ce", "da", "dm"):
            measured = time_method(name, model, pairs, batch_tokens, peak)
            figures |= {f"{name}_{size}_{key}": value for key, value in measured.items()}
    figures |= {f"decode_{key}": value for key, value in time_decoding(model, pairs[:4000]).items()}
    faults += check_steps(model, pairs)

    rounded = {key: float(f"{value:.3g}") for key, value in figures.items()}
    print(json.dumps(rounded) if arguments.json else "\n".join(f"{k:42} {v:g}" for k, v in rounded.items()))
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
