"""Lines in, corrections out: cut into sentences, decode, guard, and put the edits back in place."""

import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import Any

from gec_eb_lib.analysis.thresholds import NBest, edit_confidences, with_confident_edits
from gec_eb_lib.correcting import guarding
from gec_eb_lib.correcting.blocks import classified
from gec_eb_lib.correcting.correction import Classifier, Correction, compare_lines, place_edits
from gec_eb_lib.correcting.explaining import errant_types, with_confidences
from gec_eb_lib.correcting.locating import combined, locate
from gec_eb_lib.correcting.markup import STAND_IN
from gec_eb_lib.correcting.passage import Passage
from gec_eb_lib.correcting.prose import looks_tokenised, sentence_spans, split_lines
from gec_eb_lib.correcting.wrapping import paragraphs
from gec_eb_lib.errors import GecError, GecWarning, unknown
from gec_eb_lib.models.prompt import Prompt
from gec_eb_lib.systems import CAO, VOTE
from gec_eb_lib.text.alignment import SPACY_MODEL, has_spacy_model
from gec_eb_lib.text.edits import word_edits
from gec_eb_lib.text.encoding import ENGLISH
from gec_eb_lib.text.examples import Edit, composed
from gec_eb_lib.text.tokenisation import STYLES, retokenise, retokenised, straighten_quotes, tokenise

Names = str | Path | Sequence[str | Path]
Span = tuple[int, int]  # of tokens
LINES_NAMED = 8  # in a warning
OPENING_LINES = 1000  # that tell whether the input is in tokens
# The first lines come soon. Later chunks are larger, since batches of like lengths decode faster.
FIRST_CHUNK, LARGEST_CHUNK = 500, 8_000  # tokens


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
        prefix: str = "",
        template: str = "",
        confidences: bool = False,
        error_types: bool = False,
    ) -> None:
        """`model` is a run folder, a model's folder or a hub name. Several models or seeds are an ensemble.

        With the `method` "vote" they vote on edits instead, and a run folder gives its base and partners.
        `tokenisation` is the style that the model reads, and `tokenised` says whether the input is in tokens
        already; both are found out by default. Without `split`, a line is always one sentence. Edits
        with a confidence below `threshold` are not made. `prefix` and `template` replace the model's own
        prompt. `confidences` and `error_types` add those to each change, which takes longer.
        """
        if beam < 1:
            raise GecError(f"the beam must be 1 or more, not {beam}")
        if not 0 <= threshold <= 1:
            raise GecError(f"the threshold must be from 0 to 1, such as 0.6, not {threshold:g}")
        if threshold and beam == 1:
            raise GecError("a threshold needs a beam of 2 or more, since confidence comes from rival outputs")
        if tokenisation and tokenisation not in STYLES:
            raise GecError(unknown("tokenisation", tokenisation, STYLES))
        prompt = Prompt(prefix, template)
        self.located = locate([model] if isinstance(model, str | Path) else model, method, seed)
        self.beam, self.tokenised, self.split, self.threshold = beam, tokenised, split, threshold
        self.style = tokenisation or self.located[0].indexed.tokenisation
        if prompt and (tagged := [each for each in self.located if each.indexed.system.paper != CAO]):
            raise GecError(
                f"{tagged[0].indexed.system.name} keeps the prompt that it was trained with, if any"
            )
        self.decoder = combined(self.located, method.strip().lower() == VOTE, self.style)
        self.models = self.decoder.models
        for each in self.models if prompt else ():
            each.vocabulary.set_prompt(prompt)

        from gec_eb_lib.search.prepacking import prepacked

        self._laid_out = ExitStack()  # for as long as it lives, since its weights never change
        self._laid_out.enter_context(prepacked(self.models))
        self.confidences = confidences and beam > 1
        self.classify = _classifier(self.located[0].indexed.language) if error_types else None

    def correct(self, text: str) -> str:
        lines = split_lines(text)
        corrections = self.stream(line for line, _ in lines)
        return "".join(done.text + end for done, (_, end) in zip(corrections, lines, strict=True))

    def corrections(self, lines: Sequence[str]) -> list[Correction]:
        """One for each line, with its edits."""
        return list(
            self.stream([line for line, _ in split_lines(lines)] if isinstance(lines, str) else lines)
        )

    def stream(self, lines: Iterable[str]) -> Iterator[Correction]:
        """The same as they are made, a few hundred sentences at a time. The lines have no line ends."""
        lines = iter(lines)
        opening = list(islice(lines, OPENING_LINES))
        is_tokenised = looks_tokenised(opening) if self.tokenised is None else self.tokenised
        style = "none" if is_tokenised else self.style
        read = classified(chain(opening, lines))
        # Text in tokens is a test set or the like, which has a sentence on each line.
        groups = paragraphs(read) if self.split and not is_tokenised else ([line] for line in read)
        copied: dict[str, list[int]] = {}
        for chunk in _chunks(Passage(group, style) for group in groups):
            sentences = [self._sentences(passage) for passage in chunk]
            outputs, reasons = self._outputs({source for own in sentences for source in own.values()})
            rivals = self._rivals(outputs)
            for passage, own in zip(chunk, sentences, strict=True):
                for reason in {reasons[source] for source in own.values() if source in reasons}:
                    copied.setdefault(reason, []).append(passage.lines[0].number)
                changes = place_edits(passage.line, _edits(passage, own, outputs), is_tokenised).changes
                both = zip(passage.lines, passage.rewritten(changes), strict=True)
                done = [compare_lines(line.text, corrected, style, self.classify) for line, corrected in both]
                yield from with_confidences(done, passage, _proposed(own, rivals)) if rivals else done
        for reason, numbers in copied.items():
            _warn_of_copies(numbers, reason)

    def _sentences(self, passage: Passage) -> dict[Span, str]:
        words = list(map(composed, passage.line.words))
        words = list(map(straighten_quotes, words)) if self.style in ("spacy", "nltk") else words
        spans = sentence_spans(passage.line) if self.split else [(0, len(words))]
        return {(start, end): " ".join(words[start:end]) for start, end in spans}

    def _outputs(self, sources: set[str]) -> tuple[dict[str, str], dict[str, str]]:
        """By source: the output that can be used, or else the reason why there is none."""
        limit = min((model.max_length for model in self.models), default=0)
        # Input that came in tokens may be cut in another style than the model's.
        read = {
            s: tokenise(s, self.style)
            for s in sorted(sources)
            if any(map(str.isalpha, s.replace(STAND_IN, "")))
        }
        outputs, reasons = {}, {}
        for source, text in read.items():
            if any(len(model.vocabulary.encode(text)) >= limit for model in self.models):
                reasons[source] = f"has {limit} subwords or more, which the model cannot read"
        wanted = [source for source in read if source not in reasons]
        for source, output in zip(wanted, self._decoded([read[s] for s in wanted]), strict=True):
            output = guarding.without_model_symbols(composed(output), read[source])
            output = retokenise(output, source, self.style)
            output = guarding.with_verbatim_kept(source, output, self._can_spell)
            if any(model.vocabulary.prompt.is_echoed(output, source) for model in self.models):
                reasons[source] = "came out of the model with words of the prompt"
            elif guarding.is_whole(source, output):
                outputs[source] = output
            else:
                reasons[source] = "came out of the model cut short or far too long"
        return outputs, reasons

    def _can_spell(self, word: str) -> bool:
        if self.style == "char" and word.isascii() and word.isalpha():
            return False  # a letter of a Latin word, which an edit would set apart
        return all(model.vocabulary.can_spell(word) for model in self.models)

    def _decoded(self, sources: Sequence[str]) -> list[str]:
        found = self.decoder.n_best(sources, self.beam, "correcting", bool(self.threshold)) if sources else []
        if not self.threshold:
            return [row[0][0] for row in found]
        both = zip(sources, found, strict=True)
        return [with_confident_edits(s, retokenised(row, s, self.style), self.threshold) for s, row in both]

    def _rivals(self, outputs: dict[str, str]) -> dict[str, NBest]:
        """For each source that changes: its output, with no weight, and then a wider search's outputs.

        That search may prefer another output, but asking for confidences must not change the text.
        """
        changed = [source for source, output in outputs.items() if self.confidences and output != source]
        read = [tokenise(source, self.style) for source in changed]
        found = self.decoder.n_best(read, self.beam, "weighing edits", True) if read else []
        return {
            source: [(outputs[source], -math.inf), *retokenised(row, source, self.style)]
            for source, row in zip(changed, found, strict=True)
        }


def _classifier(language: str) -> Classifier | None:
    if language == ENGLISH and not has_spacy_model():
        message = (
            f"edits have no ERRANT types without its spaCy model: python -m spacy download {SPACY_MODEL}"
        )
        warnings.warn(message, GecWarning, stacklevel=3)
    return errant_types if language == ENGLISH and has_spacy_model() else None


def _proposed(sentences: dict[Span, str], rivals: dict[str, NBest]) -> dict[Edit, float]:
    """The model's edits of a passage's tokens, with their confidences."""
    return {
        Edit(start + edit.start, start + edit.end, edit.corrections): confidence
        for (start, _), source in sentences.items()
        if source in rivals
        for edit, confidence in edit_confidences(source, rivals[source]).items()
    }


def _chunks(passages: Iterable[Passage]) -> Iterator[list[Passage]]:
    chunk: list[Passage] = []
    n_tokens, size = 0, FIRST_CHUNK
    for passage in passages:
        chunk.append(passage)
        n_tokens += len(passage.line.spans) + 1
        if n_tokens >= size:
            yield chunk
            chunk, n_tokens, size = [], 0, min(2 * size, LARGEST_CHUNK)
    yield chunk


def _edits(passage: Passage, sentences: dict[Span, str], outputs: dict[str, str]) -> list[Edit]:
    edits = []
    for (start, end), source in sentences.items():
        made = word_edits(source, outputs.get(source, source))
        placed = [Edit(start + edit.start, start + edit.end, edit.corrections) for edit in made]
        edits += guarding.harmless(placed, passage, (start, end))
    return guarding.merged(edits)


def _warn_of_copies(numbers: Sequence[int], reason: str) -> None:
    more = f" and {len(numbers) - LINES_NAMED:,} more" if len(numbers) > LINES_NAMED else ""
    where = f"{'lines' if numbers[1:] else 'line'} {', '.join(map(str, numbers[:LINES_NAMED]))}{more}"
    warnings.warn(f"{where}: a sentence was copied, not corrected: it {reason}", GecWarning, stacklevel=3)
