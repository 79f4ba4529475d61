"""Lines in, corrections out: cut into sentences, decode, guard, and put the edits back in place."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gec_eb_lib.correcting import guarding
from gec_eb_lib.correcting.correction import Correction, place_edits
from gec_eb_lib.correcting.locating import locate
from gec_eb_lib.correcting.prose import Line, cut_line, looks_tokenised, sentence_spans, split_lines
from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.parameters import unknown
from gec_eb_lib.partners import VOTE
from gec_eb_lib.scoring.thresholds import with_confident_edits
from gec_eb_lib.scoring.voting import vote
from gec_eb_lib.text.edits import word_edits
from gec_eb_lib.text.examples import tokens
from gec_eb_lib.text.tokenisation import STYLES, retokenise, straighten_quotes, tokenise

Names = str | Path | Sequence[str | Path]
LINES_NAMED = 8  # in a warning


def correct(text: str, model: Names, **options: Any) -> str:
    """`text` corrected, line for line. The options are those of `Corrector`, which loads a model once."""
    return Corrector(model, **options).correct(text)


class Corrector:
    def __init__(
        self,
        model: Names,
        method: str = "",
        seed: object = "",
        *,
        beam: int = 5,
        tokenisation: str = "",
        tokenised: bool | None = None,
        split: bool = True,
        threshold: float = 0.0,
    ) -> None:
        """`model` is a run folder, a model's folder or a hub name. Several models or seeds are an ensemble.

        With the `method` "vote" they vote on edits instead, and a run folder gives its base and partners.
        `tokenisation` is the style that the model reads, and `tokenised` says whether the input is in tokens
        already; both are found out by default. Without `split`, a line is always one sentence. Edits
        with a confidence below `threshold` are not made.
        """
        if beam < 1:
            raise GecError(f"the beam must be 1 or more, not {beam}")
        if not 0 <= threshold <= 1:
            raise GecError(f"the threshold must be from 0 to 1, such as 0.6, not {threshold:g}")
        if threshold and beam == 1:
            raise GecError("a threshold needs a beam of 2 or more, since confidence comes from rival outputs")
        if tokenisation and tokenisation not in STYLES:
            raise GecError(unknown("tokenisation", tokenisation, STYLES))
        self.located = locate([model] if isinstance(model, str | Path) else model, method, seed)
        self.beam, self.tokenised, self.split, self.threshold = beam, tokenised, split, threshold
        self.votes = method.strip().lower() == VOTE and len(self.located) > 1
        self.style = tokenisation or self.located[0].tokenisation

        from gec_eb_lib.hardware import choose_hardware
        from gec_eb_lib.models.backends import open_any

        hardware = choose_hardware()
        self.models = [open_any(found.name, hardware) for found in self.located]

    def correct(self, text: str) -> str:
        lines = split_lines(text)
        corrections = self.corrections([line for line, _ in lines])
        return "".join(done.text + end for done, (_, end) in zip(corrections, lines, strict=True))

    def corrections(self, lines: Sequence[str]) -> list[Correction]:
        """One for each line, with its edits."""
        if isinstance(lines, str):
            lines = [line for line, _ in split_lines(lines)]
        is_tokenised = looks_tokenised(lines) if self.tokenised is None else self.tokenised
        cut = [cut_line(line, "none" if is_tokenised else self.style) for line in lines]
        sources = [self._sentences(line) for line in cut]
        outputs = self._outputs(sources)
        return [
            place_edits(line, word_edits(" ".join(row), " ".join(outputs[s] for s in row)), is_tokenised)
            for line, row in zip(cut, sources, strict=True)
        ]

    def _sentences(self, line: Line) -> list[str]:
        words = list(map(straighten_quotes, line.words)) if self.style in ("spacy", "nltk") else line.words
        spans = sentence_spans(line) if self.split else [(0, len(words))]
        return [" ".join(words[start:end]) for start, end in spans]

    def _outputs(self, sources: Sequence[Sequence[str]]) -> dict[str, str]:
        vocabularies = [model.vocabulary for model in self.models]
        limit = min(model.max_length for model in self.models)
        outputs = {sentence: sentence for row in sources for sentence in row}
        # Input that came in tokens may be cut in another style than the model's.
        read = {source: tokenise(source, self.style) for source in outputs if any(map(str.isalpha, source))}
        too_long = {s for s, text in read.items() if any(len(v.encode(text)) >= limit for v in vocabularies)}
        wanted, broken = [source for source in read if source not in too_long], set()
        for source, output in zip(wanted, self._decoded([read[s] for s in wanted]), strict=True):
            output = guarding.without_model_symbols(output, read[source])
            output = retokenise(output, source, self.style)
            output = guarding.with_verbatim_kept(source, output, self._can_spell)
            if guarding.is_whole(source, output):
                outputs[source] = " ".join(tokens(output))
            else:
                broken.add(source)
        _warn_of_copies(sources, too_long, f"has {limit} subwords or more, which the model cannot read")
        _warn_of_copies(sources, broken, "came out of the model cut short or far too long")
        return outputs

    def _can_spell(self, word: str) -> bool:
        return all(model.vocabulary.can_spell(word) for model in self.models)

    def _decoded(self, sources: Sequence[str]) -> list[str]:
        from gec_eb_lib.models.decoding import decode, decode_with_rivals

        if not (self.threshold or self.votes):
            return [row[0][0] for row in decode(self.models, sources, self.beam, True, "correcting")]
        groups = [[model] for model in self.models] if self.votes else [self.models]
        found = [decode_with_rivals(group, sources, self.beam, "correcting") for group in groups]
        outputs = []
        for source, *rows in zip(sources, *found, strict=True):
            n_bests = [[(retokenise(text, source, self.style), total) for text, total in row] for row in rows]
            n_best = vote(source, n_bests) if self.votes else n_bests[0]
            outputs.append(with_confident_edits(source, n_best, self.threshold))
        return outputs


def _warn_of_copies(sources: Sequence[Sequence[str]], copied: set[str], reason: str) -> None:
    numbers = [str(number) for number, row in enumerate(sources, 1) if copied.intersection(row)]
    if numbers:
        more = f" and {len(numbers) - LINES_NAMED:,} more" if len(numbers) > LINES_NAMED else ""
        where = f"{'lines' if numbers[1:] else 'line'} {', '.join(numbers[:LINES_NAMED])}{more}"
        warnings.warn(f"{where}: a sentence was copied, not corrected: it {reason}", GecWarning, stacklevel=4)
