"""What the notebooks show of single sentences and single models. All text stays text."""

import html
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gec_eb_lib.errors import GecError
from gec_eb_lib.methods.fitting import aligned
from gec_eb_lib.report.selection import system_label
from gec_eb_lib.runtime.ownership import remove_ours
from gec_eb_lib.scoring import Score
from gec_eb_lib.text.alignment import Span
from gec_eb_lib.text.examples import Example, tokens

# Okabe and Ito's colours, as see-through tints under the theme's own text colour, so they suit light and
# dark themes alike. Each also has a mark that needs no colour.
STYLES = {
    "same": "",
    "removed": "background-color:rgba(213,94,0,0.35);text-decoration:line-through",
    "added": "background-color:rgba(86,180,233,0.4);text-decoration:underline",
    "different": "background-color:rgba(240,228,66,0.3);font-weight:bold;font-style:italic",
}
PAD = "[pad]"
START = "[start]"
# A sentence shorter than this shows too little of what an error does to the tokens after it.
FEWEST_WORDS = 6


@dataclass(frozen=True, repr=False)
class View:
    markup: str

    def __repr__(self) -> str:
        return "<an HTML view>"

    def _repr_html_(self) -> str:
        # These classes keep MathJax from reading dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore" style="overflow-x:auto">{self.markup}</div>'


def sentences(rows: Mapping[str, str]) -> View:
    return View(_table({label: [_marked(text)] for label, text in rows.items()}, wraps=True))


def edits(rows: Mapping[str, tuple[str, str]]) -> View:
    """Each (before, after) as one line, with the words that change marked."""
    if not rows:
        return View("<p>There is no such sentence.</p>")
    table = _table({label: [_changes(*pair)] for label, pair in rows.items()}, wraps=True)
    return View(table + _legend(removed="removed", added="added"))


def alignments(candidates: Sequence[str], target: str, spans: Sequence[Sequence[Span]]) -> View:
    """Each candidate's words under the target's, and what fitting does to them."""
    tables = []
    for rank, (candidate, alignment) in enumerate(zip(candidates, spans, strict=True), 1):
        pairs = list(aligned(tokens(candidate), tokens(target), alignment))
        rows = {
            "Target": [_marked(" ".join(wanted)) for _, wanted in pairs],
            f"BS-{rank}": [_fitted(made, wanted) for made, wanted in pairs],
        }
        tables.append(_table(rows))
    legend = _legend(removed="surplus: dropped", added="missing: padded", different="wrong: kept")
    return View("".join(tables) + legend)


def decoder_inputs(labels: Sequence[str], inputs: Mapping[str, Sequence[str]], pad: str) -> View:
    """`inputs` are as long as `labels`, and are shown shifted right, as the decoder reads them."""
    rows = {"Label": [_marked(label) for label in labels]}
    for name, pieces in inputs.items():
        cells = [
            _fitted([] if piece == pad else [piece], [label])
            for piece, label in zip(pieces, labels, strict=True)
        ]
        rows[name] = [_marked(START), *cells[:-1]]
    return View(_table(rows) + _legend(added="a pad", different="not the gold token"))


def skipped(name: str, reason: str, folder: Path) -> View:
    """It also removes the files that an earlier run drew under this name."""
    remove_ours(folder.glob(f"{name}.*"))
    return View(f"<p><b>Skipped.</b> {html.escape(reason)}</p>")


def score_table(scores: Mapping[tuple[str, str], Score]) -> pd.DataFrame:
    """In per cent, from scores by test set and system."""
    rows = []
    for (test, system), score in scores.items():
        summary = score.summary()
        parts = {"P": summary["precision"], "R": summary["recall"]} if "f" in summary else {}
        numbers = {name: 100 * value for name, value in (parts | {score.measure: score.value}).items()}
        rows.append({"test set": test, "metric": score.metric, "system": system_label(system), **numbers})
    return pd.DataFrame(rows).set_index(["test set", "metric", "system"]).round(1)


def pick_sentence(examples: Sequence[Example], candidates: Sequence[Sequence[str]], wanted: object) -> int:
    """`wanted` is an index, or words of a source; if empty, a short sentence with a drop and a pad."""
    text = " ".join(tokens(str(wanted)))
    if not text:
        return min(range(len(examples)), key=lambda i: _dullness(examples[i], candidates[i]))
    if text.removeprefix("-").isdecimal():
        if not 0 <= int(text) < len(examples):
            raise GecError(f"there is no sentence {text}: they are numbered 0 to {len(examples) - 1}")
        return int(text)
    for index, example in enumerate(examples):
        if text.casefold().replace(" ", "") in example.source.casefold().replace(" ", ""):
            return index
    raise GecError(f"no fine-tuning source contains {text!r}; give words of one, or its number")


def _dullness(example: Example, candidates: Iterable[str]) -> tuple[int, bool, bool, int]:
    """Under any alignment of words, a longer candidate has a drop and a shorter one a pad."""
    length, lengths = len(tokens(example.target)), [len(tokens(text)) for text in candidates]
    n_lacking = (max(lengths) <= length) + (min(lengths) >= length)
    return n_lacking, example.source == example.target, length < FEWEST_WORDS, max(length, *lengths)


def _changes(before: str, after: str) -> str:
    old, new, parts = tokens(before), tokens(after), []
    for kind, i, i_end, j, j_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if i < i_end:
            parts.append(_marked(" ".join(old[i:i_end]), "same" if kind == "equal" else "removed"))
        if j < j_end and kind != "equal":
            parts.append(_marked(" ".join(new[j:j_end]), "added"))
    return " ".join(parts)


def _fitted(made: Sequence[str], wanted: Sequence[str]) -> str:
    if not made:
        return _marked(PAD, "added")
    return _marked(" ".join(made), "same" if made == wanted else "different" if wanted else "removed")


def _marked(text: str, kind: str = "same") -> str:
    escaped = html.escape(text)
    return f'<span style="padding:1px 3px;{STYLES[kind]}">{escaped}</span>' if STYLES[kind] else escaped


def _legend(**meanings: str) -> str:
    return f"<p><small>Key: {' '.join(_marked(text, kind) for kind, text in meanings.items())}</small></p>"


def _table(rows: Mapping[str, Sequence[str]], wraps: bool = False) -> str:
    """The cells are markup already, and the labels are not."""
    tight = "text-align:left;padding:3px 6px;white-space:nowrap"
    style = tight.replace("nowrap", "normal") if wraps else tight
    lines = [
        f'<tr><th style="{tight}">{html.escape(label)}</th>'
        + "".join(f'<td style="{style}">{cell}</td>' for cell in cells)
        + "</tr>"
        for label, cells in rows.items()
    ]
    return f'<table style="margin:0 0 1em 0;table-layout:auto">{"".join(lines)}</table>'


def checked(by_hand: Mapping[str, Any], library: Iterable[Any], tolerance: float) -> pd.DataFrame:
    """A formula worked out in a notebook, beside the library's value. It fails if the two differ."""
    ours, theirs = (
        [each.item() if hasattr(each, "item") else each for each in side]
        for side in (by_hand.values(), library)
    )
    np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)
    return pd.DataFrame({"by hand": ours, "library": theirs}, index=list(by_hand)).round(4)


def paragraphs(texts: Iterable[str]) -> View:
    return View("".join(f"<p>{html.escape(text)}</p>" for text in texts))
