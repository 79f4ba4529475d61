"""Whether CHAR+BI can learn at all: W&I with errors of spelling, case and punctuation alone.

python -m benchmarks.char_mechanics FOLDER
"""

import sys
from pathlib import Path

from gec_eb_lib.difftag.experiment import DiffTagExperiment
from gec_eb_lib.experiment import Experiment
from gec_eb_lib.text.edits import apply_edits
from gec_eb_lib.text.examples import Example

MECHANICS = ("SPELL", "ORTH", "PUNCT")  # ERRANT's types
SLOPES = (0.0, 2.0)
PROFILE = """
methods = []
dev = "mechanics-dev"
tests = ["conll13"]  # a profile needs one; it is not decoded

[corpora.mechanics-train]
files = ["train.source"]
references = ["train.target"]

[corpora.mechanics-dev]
files = ["dev.source"]
references = ["dev.target"]

[difftag]
systems = ["char+bi"]
corpora = ["mechanics-train"]
margin = 1.5
further_biases = 0

[difftag.char]
layers = 2
hidden = 96
embedding = 32
embedding_scale = 1.0
pool_copies = true
biases = [0.0, 0.5, 1.0]
stages = [
  { copy_words = 2, max_sentences = 6000, batch_tokens = 400, learning_rate = 1e-2, warmup = 10 },
  { copy_words = 7, max_sentences = 6000, batch_tokens = 600, learning_rate = 1e-2, warmup = 10 },
  { max_length = 80, batch_tokens = 600, learning_rate = 6e-3, warmup = 10 },
  { max_length = 160, batch_tokens = 1200, learning_rate = 5e-3, warmup = 20 },
]
"""


def with_mechanical_errors(example: Example) -> str:
    """The source with all its other errors corrected."""
    assert example.edits is not None
    edits = next(iter(example.edits.values()))
    return apply_edits(example.source, [edit for edit in edits if not edit.kind.endswith(MECHANICS)])


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    corpus = Experiment("difftag").corpus
    for part, names in {"train": ["wi.first", "wi.second"], "dev": ["wi.held-out"]}.items():
        pairs = [(with_mechanical_errors(e), e.target) for name in names for e in corpus(name)]
        for side, lines in zip(("source", "target"), zip(*filter(all, pairs), strict=True), strict=True):
            (folder / f"{part}.{side}").write_text("\n".join(lines) + "\n", "utf-8")
    (folder / "mechanics.toml").write_text(PROFILE, "utf-8")
    for slope in SLOPES:
        settings = {"difftag.char.attention_slope": slope}
        experiment = DiffTagExperiment(folder / "mechanics.toml", folder / "run", settings=settings)
        for bias, score in experiment.tune("char+bi").items():
            counts = "{tp} right, {fp} wrong, {fn} missed".format(**score.summary())
            print(f"slope {slope:g}, bias {bias:g}: {counts}, F0.5 {100 * score.value:.1f}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
