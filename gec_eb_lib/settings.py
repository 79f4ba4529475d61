"""Every setting of an experiment, with its default and where the default comes from."""

from dataclasses import dataclass, field
from typing import Any, Literal

Precision = Literal["auto", "bfloat16", "float32"]
Size = Literal["tiny", "small", "base", "big"]


def bounded(default: float, low: float, high: float = float("inf")) -> Any:
    """A number that a profile may set within [low, high]."""
    return field(default=default, metadata={"bounds": (low, high)})


@dataclass(frozen=True)
class ModelSettings:
    # "auto" is fairseq where it is installed, else transformers.
    backend: Literal["transformers", "fairseq", "auto"] = "transformers"
    # A hub name or a folder. Without one, the model and its vocabulary are trained from scratch.
    name: str = ""
    size: Size = "tiny"
    family: Literal["t5", "bart"] = "t5"  # of a transformers model from scratch
    vocabulary_size: int = bounded(10_000, 50)  # paper


@dataclass(frozen=True)
class Stage:
    """One stage of training: its data and its optimiser."""

    corpora: tuple[str, ...] = ()
    max_sentences: int = bounded(0, 0)  # a fixed random subset; 0 keeps all
    synthetic: int = bounded(0, 0)  # corrupted copies of each target, added to the real pairs
    max_length: int = bounded(256, 2)  # in subwords; longer pairs are left out of training
    stream: bool = False  # read the files as training goes; needs max_updates
    epochs: int = bounded(1, 1)
    max_updates: int = bounded(0, 0)  # 0 runs all epochs
    # Counts gold target tokens alone, so that all methods make the same updates on the same sentences.
    batch_tokens: int = bounded(1024, 1)
    accumulate: int = bounded(1, 1)  # parts that a batch is cut into, to save memory
    learning_rate: float = bounded(3e-5, 0)  # paper, Table 12
    warmup: int = bounded(0, 0)  # updates
    schedule: Literal["linear", "inverse_sqrt"] = "linear"
    beta2: float = bounded(0.98, 0, 0.999999)  # paper, Table 12
    clip_norm: float = bounded(1.0, 0)  # released; 0 turns it off
    dropout: float = bounded(0.0, 0, 0.99)
    label_smoothing: float = bounded(0.0, 0, 1)


@dataclass(frozen=True)
class Augmentation:
    n_candidates: int = bounded(5, 1)  # paper; also the beam that makes them
    # "auto" is the paper's ERRANT alignment where the spaCy model is installed, else plain.
    alignment: Literal["errant", "plain", "auto"] = "errant"
    mask_pads: bool = True  # released; the paper does not say
    smooth_candidates: bool = True  # paper: one loss l for both terms of Eq. 5
    loss_scale: float = bounded(1.0, 0)  # paper


@dataclass(frozen=True)
class Reweighting:
    block: int = bounded(20, 1)  # f of Algorithm 1; the paper gives no value
    min_blocks: int = bounded(10, 1)  # f shrinks until a short run has this many
    dev_sentences: int = bounded(200, 0)  # for each dev gradient; 0 takes all
    order: Literal["block", "alternate"] = "block"  # paper
    draw: Literal["example", "block"] = "example"  # our reading of Eq. 7
    scorer_steps: int = bounded(100, 0)  # released: Adam steps for each batch
    scorer_rate: float = bounded(1e-4, 0)  # released
    dropout: bool = False  # whether the gradients of Eq. 8 are taken with dropout on


@dataclass(frozen=True)
class Baselines:
    decay: float = bounded(100, 1)  # k of the gold input's share k / (k + e^(i / k)); paper, appendix A.1
    # The i that the last update reaches, however long the run is. Table 8 fits 7 epochs of 46 updates.
    decay_updates: int = bounded(7 * 46, 0)
    beam: int = bounded(4, 1)  # of RN-Sent; OR-NMT's code
    choice: Literal["edits", "bleu"] = "edits"  # among RN-Sent's candidates; paper. OR-NMT goes by BLEU
    bridge_decay: float = bounded(1.0, 0.1)  # k of Ad-Bridge's alpha; ours
    bridge_warmup: float = bounded(4.0, 0, 50)  # its w, in sevenths of the run; ours
    bridge_similarity: float = bounded(0.75, 0, 1)  # its gamma; unconfirmed
