"""Systems' outputs for the notebook that evaluates them: a user's files, or stand-ins."""

import glob
import random
from collections.abc import Sequence
from pathlib import Path

from gec_eb_lib.errors import GecError
from gec_eb_lib.runtime.files import short_names
from gec_eb_lib.scoring import Gold
from gec_eb_lib.text.corruption import corrupt
from gec_eb_lib.text.edits import apply_edits, word_edits
from gec_eb_lib.text.examples import Example
from gec_eb_lib.text.reading import read_aligned

# The chance of making each gold edit, and of an error of its own at each word.
MADE_UP = {"Made-up bold": (0.8, 0.03), "Made-up middling": (0.65, 0.015), "Made-up careful": (0.45, 0.004)}


def read_outputs(files: str | Sequence[str], gold: Gold) -> dict[str, list[str]]:
    """By name. `files` is a pattern, or a list of them."""
    paths: list[Path] = []
    for pattern in [files] if isinstance(files, str) else files:
        whole = Path(pattern).expanduser()
        if not (found := [whole] if whole.is_file() else sorted(map(Path, glob.glob(str(whole))))):  # noqa: PTH207
            raise GecError(f"{pattern}: no such file")
        paths += found
    paths = list(dict.fromkeys(paths))
    lines = (read_aligned(path, len(gold.examples), gold.label) for path in paths)
    return dict(zip(short_names(paths), lines, strict=True))


def made_up_outputs(examples: Sequence[Example]) -> dict[str, list[str]]:
    outputs = {}
    for name, (share, density) in MADE_UP.items():
        rng = random.Random(name)
        edits = ([edit for edit in word_edits(e.source, e.target) if rng.random() < share] for e in examples)
        mended = [apply_edits(example.source, own) for example, own in zip(examples, edits, strict=True)]
        outputs[name] = [corrupt(text, rng, density) for text in mended]
    return outputs
