"""One typed sentence under a run's models: corrections, candidates and token probabilities."""

import html
import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass

from gec_eb_lib.correcting import Corrector
from gec_eb_lib.correcting.prose import cut_line, sentence_spans
from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.methods.fitting import fit_candidates
from gec_eb_lib.models.likelihood import token_log_probs
from gec_eb_lib.models.vocabulary import Ids
from gec_eb_lib.notebook import views
from gec_eb_lib.search.decoding import decode
from gec_eb_lib.settings import Augmentation
from gec_eb_lib.text.edits import apply_edits
from gec_eb_lib.text.tokenisation import retokenise, straighten_quotes, tokenise

OWN = "its own output"
MAX_SENTENCES = 5
MAX_SUBWORDS = 120  # the tables have a column for each


@dataclass(frozen=True)
class Study:
    """Rows are by a model's label, and the first model is the base model."""

    source: str
    target: str
    corrections: dict[str, str]
    notes: list[str]
    candidates: dict[str, str]  # by BS-j
    labels: list[str]  # the target's subwords
    fitted: dict[str, list[str]]  # the candidates' subwords, with `pad` for each missing one
    pad: str
    # Of each label, by model and by what its decoder read: "gold", OWN or BS-j.
    probabilities: dict[tuple[str, str], list[float]]


def split_alike(text: str, target: str, style: str) -> list[tuple[str, str]]:
    """Each sentence with its target, since the models read one sentence at a time."""
    sources, targets = (
        [line.text[line.spans[first][0] : line.spans[end - 1][1]] for first, end in sentence_spans(line)]
        for line in (cut_line(text, style), cut_line(target, style))
    )
    if len(sources) > MAX_SENTENCES:
        raise GecError(f"Type at most {MAX_SENTENCES} sentences; `gec-eb correct` takes longer text.")
    if len(sources) == 1:
        return [(text, target)]
    if targets and len(targets) != len(sources):
        raise GecError(
            f"The text has {len(sources)} sentences and the target "
            f"{len(targets)}. Mend the target, or empty it."
        )
    return list(zip(sources, targets or [""] * len(sources), strict=True))


def study(
    correctors: Mapping[str, Corrector], options: Augmentation, sentence: str, target: str = ""
) -> Study:
    """Without a `target`, the last model's correction stands in for one."""
    first = next(iter(correctors.values()))
    base, style = first.models[0], first.style
    vocabulary = base.vocabulary
    source, target = (
        tokenise(text if style in ("plain", "none") else straighten_quotes(text), style)
        for text in (sentence, target)
    )
    limit = min(MAX_SUBWORDS, base.max_length - 1)
    if max(len(vocabulary.encode(text)) for text in (source, target)) > limit:
        raise GecError(f"Type one sentence, of at most {limit} subwords; `gec-eb correct` takes longer text.")
    corrections, notes = {}, []
    for label, corrector in correctors.items():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", GecWarning)
            corrections[label] = apply_edits(source, corrector.corrections([source])[0].edits)
        notes += [f"{label}, {warning.message}." for warning in caught if warning.category is GecWarning]
    target = target or list(corrections.values())[-1]

    def fit(texts: list[str]) -> list[Ids]:
        return fit_candidates([(text, target) for text in texts], vocabulary, options.alignment)

    found = decode(base, [source], options.n_candidates)[0]
    candidates = {f"BS-{j}": text for j, (text, _) in enumerate(found, 1)}
    fitted = dict(zip(candidates, fit(list(candidates.values())), strict=True))
    source_ids, gold, probabilities = vocabulary.encode_source(source), vocabulary.encode(target), {}
    for label, corrector in correctors.items():
        model = corrector.models[0]
        # As the decoder wrote it: a correction may have been mended or copied since.
        own = retokenise(decode(model, [source], corrector.beam, best_only=True)[0][0][0], source, style)
        inputs = {"gold": gold, OWN: fit([own])[0], **fitted}
        n = len(inputs)
        rows = token_log_probs(model, [source_ids] * n, [gold] * n, list(inputs.values()), options.mask_pads)
        for prefix, row in zip(inputs, rows, strict=True):
            probabilities[label, prefix] = [math.exp(value) for value in row]
    pieces = {name: vocabulary.pieces(ids) for name, ids in fitted.items()}
    labels, pad = vocabulary.pieces(gold), vocabulary.pieces([vocabulary.pad])[0]
    return Study(source, target, corrections, notes, candidates, labels, pieces, pad, probabilities)


def corrections_view(found: Study) -> str:
    table = views.edits({label: (found.source, text) for label, text in found.corrections.items()})
    return table.markup + "".join(f"<p><small>{html.escape(note)}</small></p>" for note in found.notes)


def candidates_view(found: Study) -> str:
    texts = views.sentences({"Target": found.target, **found.candidates})
    inputs = {f"{name} input": pieces for name, pieces in found.fitted.items()}
    return texts.markup + _scrolling(views.decoder_inputs(found.labels, inputs, found.pad).markup)


def probabilities_view(found: Study, prefix: str) -> str:
    """Each cell has its number, so the tint of an unlikely token is only an aid."""
    cell = "padding:3px 6px;white-space:nowrap;text-align:"
    heads = "".join(f'<th style="{cell}right">{html.escape(label)}</th>' for label in found.labels)
    lines = [f"<tr><th></th>{heads}</tr>"]
    for (label, read), values in found.probabilities.items():
        if read in ("gold", prefix):
            cells = "".join(
                f'<td style="{cell}right;background:rgba(213,94,0,{(1 - p) / 2:.2f})">{100 * p:.0f}</td>'
                for p in values
            )
            lines.append(f'<tr><th style="{cell}left">{html.escape(label)} after {read}</th>{cells}</tr>')
    return _scrolling(f"<table>{''.join(lines)}</table>")


def _scrolling(markup: str) -> str:
    """A wide table scrolls alone, so that the sentences around it still wrap."""
    return f'<div style="overflow-x:auto">{markup}</div>'
