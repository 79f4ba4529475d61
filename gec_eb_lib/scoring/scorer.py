"""From outputs and gold to a `Score`, for each metric."""

from collections.abc import Mapping, Sequence
from typing import Any

from gec_eb_lib.errors import GecError, naming, naming_warnings, unknown
from gec_eb_lib.scoring.checks import check_outputs
from gec_eb_lib.scoring.gold import prepared_gold
from gec_eb_lib.scoring.metrics import METRICS, metric_named
from gec_eb_lib.scoring.metrics.metric import Metric, Options
from gec_eb_lib.scoring.scores import Score, Signature
from gec_eb_lib.scoring.suspects import warn_if_suspect
from gec_eb_lib.text.examples import Example, composed
from gec_eb_lib.text.tokenisation import retokenise

MAX_BETA = 1000
REFERENCE_MODES = ("annotated", "extracted")


def score(
    metric: str,
    outputs: Sequence[str],
    gold: Sequence[Example],
    *,
    tokenisation: str = "none",
    beta: float = 0.5,
    reference_mode: str | None = None,
    max_unchanged_words: int = 2,
    ignore_whitespace_casing: bool = False,
) -> Score:
    """Scores one output for each gold example by `m2`, `errant`, `gleu` or `green`.

    `tokenisation` is the style that outputs are put back into first; "none" scores them as given.
    `reference_mode` is "annotated" for the gold's own edits, or "extracted" for edits found between its
    sentences; by default the first where the gold has edits. The last two options are M2's.
    """
    options = Options(beta, reference_mode, max_unchanged_words, ignore_whitespace_casing)
    return score_systems(metric, {"": outputs}, gold, tokenisation=tokenisation, **vars(options))[""]


def score_systems(
    metric: str,
    systems: Mapping[str, Sequence[str]],
    gold: Sequence[Example],
    *,
    tokenisation: str = "none",
    **options: Any,
) -> dict[str, Score]:
    """As `score`, for each system's outputs by its name. All are checked before any is scored."""
    scorer, chosen, outputs, scores = metric_named(metric), Options(**options), {}, {}
    _check_options(scorer, chosen)
    for name, lines in systems.items():
        with naming(name):
            check_outputs(lines, len(gold))
    gold, versions = prepared_gold(gold, tokenisation), scorer.versions()
    for name, lines in systems.items():
        outputs[name] = prepared_outputs(lines, gold, tokenisation)
        with naming_warnings(name):
            warn_if_suspect([example.source for example in gold], outputs[name])
    if len(outputs) > 1:
        scorer.prepare(list(outputs.values()), gold)
    for name, lines in outputs.items():
        with naming(name):
            found = scorer.statistics(lines, gold, chosen)
        signature = Signature(
            metric, found.gold, found.references, tokenisation, versions, chosen.beta, found.options
        )
        scores[name] = Score(signature, found.rows, found.typed)
    return scores


def prepared_outputs(outputs: Sequence[str], gold: Sequence[Example], tokenisation: str) -> list[str]:
    return [
        retokenise(composed(text), each.source, tokenisation)
        for text, each in zip(outputs, gold, strict=True)
    ]


def _check_options(metric: Metric, options: Options) -> None:
    if options.reference_mode not in (None, *REFERENCE_MODES):
        raise GecError(unknown("reference mode", str(options.reference_mode), REFERENCE_MODES))
    if not 0 <= options.beta <= MAX_BETA:
        raise GecError(f"beta must be between 0 and {MAX_BETA}, not {options.beta}")
    if options.max_unchanged_words < 0:
        raise GecError(f"the maximum of unchanged words must be 0 or more, not {options.max_unchanged_words}")
    for name, value in vars(options).items():
        if name not in metric.reads and value != getattr(Options, name):
            readers = " and ".join(other.name for other in METRICS.values() if name in other.reads)
            raise GecError(f"{name} is an option of {readers}, not of {metric.name}")
