"""Every setting of an experiment, with its default and where the default comes from."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from gec_eb_lib.errors import GecError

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
    # Text before each source, and all the text around it. Without them, the model's own prompt is used.
    prefix: str = ""
    template: str = ""
    lora_rank: int = bounded(0, 0)  # trains adapters of this rank alone; 0 trains all weights


@dataclass(frozen=True)
class Stage:
    """One stage of training: its data and its optimiser."""

    corpora: tuple[str, ...] = ()
    max_sentences: int = bounded(0, 0)  # a fixed random subset; 0 keeps all
    synthetic: int = bounded(0, 0)  # corrupted copies of each target, added to the real pairs
    # Puts a string of up to so many random words, to be copied, in each pair's place. It teaches attention.
    copy_words: int = bounded(0, 0)
    max_length: int = bounded(256, 2)  # in subwords; longer pairs are left out of training
    stream: bool = False  # read the files as training goes; needs max_updates
    epochs: int = bounded(1, 1)
    max_updates: int = bounded(0, 0)  # 0 runs all epochs
    # Counts gold target tokens alone, so that all methods make the same updates on the same sentences.
    batch_tokens: int = bounded(1024, 1)
    # Takes the place of `batch_tokens`, and the loss is then a mean over sentences, not tokens.
    batch_sentences: int = bounded(0, 0)
    accumulate: int = bounded(1, 1)  # parts that a batch is cut into, to save memory
    learning_rate: float = bounded(3e-5, 0)  # paper, Table 12
    warmup: int = bounded(0, 0)  # updates
    schedule: Literal["linear", "inverse_sqrt", "halving"] = "linear"
    halve_after: int = bounded(9, 0)  # epochs at the full rate, under "halving"
    # "scaled-adam" multiplies each tensor's rate by the size of its weights, as T5's own optimiser does.
    optimiser: Literal["adam", "scaled-adam", "sgd"] = "adam"
    beta2: float = bounded(0.98, 0, 0.999999)  # paper, Table 12
    clip_norm: float = bounded(1.0, 0)  # released; 0 turns it off
    dropout: float = bounded(0.0, 0, 0.99)
    label_smoothing: float = bounded(0.0, 0, 1)
    synthetic_only: bool = False  # leaves the real pairs out
    error_density: float = bounded(0.1, 0, 1)  # errors a token, in synthetic English

    def __post_init__(self) -> None:
        if self.synthetic_only and not self.synthetic:
            raise GecError(
                "a stage with `synthetic_only` would have no pairs; give it `synthetic` of 1 or more"
            )

    @property
    def pairs_per_sentence(self) -> int:
        return self.synthetic + (not self.synthetic_only)


@dataclass(frozen=True)
class Augmentation:
    n_candidates: int = bounded(5, 1)  # paper; also the beam that makes them
    # "auto" is the paper's ERRANT alignment where the spaCy model is installed, else plain.
    alignment: Literal["errant", "plain", "auto"] = "errant"
    mask_pads: bool = True  # released; the paper does not say
    smooth_candidates: bool = True  # paper: one loss l for both terms of Eq. 5
    loss_scale: float = bounded(1.0, 0)  # paper
    # A control: each candidate gives way to the target, with as many tokens changed at random.
    random_noise: bool = False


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


# The rest is for Schmaltz et al. (2017). "paper" now means that one, and "cited" the code that it builds on.


@dataclass(frozen=True)
class Lstm:
    """WORD, CHAR or CHARCNN."""

    stages: tuple[Stage, ...] = ()  # one without `corpora` reads those of [difftag]
    layers: int = bounded(2, 1)  # released
    hidden: int = bounded(750, 2)  # released; of each direction
    embedding: int = bounded(500, 2)  # cited
    vocabulary_size: int = bounded(50_000, 1)  # paper; CHAR takes every character that it sees
    # One table for the encoder, the decoder and its output. It lets a model learn to copy from little data.
    shared_embeddings: bool = False
    # The first embeddings' standard deviation; 0 keeps fairseq's, with which attention learns slowly.
    embedding_scale: float = bounded(0.0, 0)
    biases: tuple[float, ...] = ()  # in place of those of [difftag]
    # CHARCNN's alone; all cited.
    character_embedding: int = bounded(25, 1)
    filters: int = bounded(1000, 1)
    filter_width: int = bounded(6, 1)
    highway_layers: int = bounded(2, 0)
    word_length: int = bounded(35, 1)  # in bytes; the rest of a word is not seen
    # The rest are ours, for small models. So many of a word's first numbers describe its usual neighbours.
    neighbour_dimensions: int = bounded(0, 0)
    # Taken off attention's score for each symbol that it looks away from the output's place in the source.
    attention_slope: float = bounded(0.0, 0)
    # Under constraints: a copy gets the probability of all symbols but tags, and <unk> is never inserted.
    pool_copies: bool = False
    insert_unknown: bool = True

    @property
    def shape(self) -> "Lstm":
        """Without what only training and search read."""
        return replace(self, stages=(), biases=(), pool_copies=False, insert_unknown=True)


@dataclass(frozen=True)
class Smt:
    phrase_length: int = bounded(4, 1)  # source words
    options: int = bounded(10, 1)  # translations kept for each phrase
    order: int = bounded(5, 1)  # of the language and operation sequence models; cited
    beam: int = bounded(8, 1)
    n_best: int = bounded(20, 2)  # outputs that each round of tuning adds for a sentence
    rounds: int = bounded(6, 1)  # of decoding the dev set and tuning on all outputs so far
    runs: int = bounded(5, 1)  # of batch MIRA, whose weights are averaged; paper
    epochs: int = bounded(20, 1)  # of each run
    decay: float = bounded(0.001, 0, 1)  # of the background corpus; paper
    step_limit: float = bounded(0.01, 0)  # MIRA's C; cited


@dataclass(frozen=True)
class DiffTag:
    systems: tuple[str, ...] = ()
    corpora: tuple[str, ...] = ()  # what the LSTMs and SMT learn from; by default the unstreamed stages'
    lang8: tuple[str, ...] = ()  # training corpora that go through the Lang-8 filters
    max_source_words: int = bounded(0, 0)  # of a training pair; 0 keeps all
    max_target_words: int = bounded(0, 0)
    default_domain: str = ""  # under +DOM, for text of a domain that training lacks; else the commonest
    biases: tuple[float, ...] = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)  # paper
    transformer_biases: tuple[float, ...] = ()  # in their place, for METHOD+tags
    further_biases: int = bounded(10, 0)  # that are tried past an end of the grid, while the best is there
    beam: int = bounded(10, 1)  # paper
    transformer_beam: int = bounded(0, 0)  # in its place, for METHOD+tags; 0 is the profile's `beam`
    constrained: bool = True  # else the output is repaired afterwards
    margin: float = bounded(0.0, 0)  # log-probability by which a beam may trail the best; 0 keeps all
    word: Lstm = Lstm()
    char: Lstm = Lstm()
    charcnn: Lstm = Lstm()
    smt: Smt = Smt()

    @property
    def stages(self) -> tuple[Stage, ...]:
        return (*self.word.stages, *self.char.stages, *self.charcnn.stages)
