"""What `score`, `compare` and `combine` share: the gold, the metric's options, and reading output files."""

import argparse
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gec_eb_lib.errors import GecError, unknown
from gec_eb_lib.text.tokenisation import STYLES

if TYPE_CHECKING:
    from gec_eb_lib.scoring import Gold, Score

FILES: dict[str, Any] = {"type": Path, "nargs": "+", "action": "extend", "metavar": "FILE"}
OPTIONS = ("beta", "reference_mode", "max_unchanged_words", "ignore_whitespace_casing")


def add_gold_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--test", metavar="NAME", help="such as conll14 or bea.dev; gives the gold, metric and tokenisation")
    add("--gold", type=Path, metavar="FILE.m2", help="sources and annotated edits")
    add("--source", type=Path, metavar="FILE", help="instead of --gold: one source a line")
    add(
        "--tokenisation",
        "--tokenization",
        choices=STYLES,
        help="put outputs back into the gold's style first: nltk for CoNLL and JFLEG, spacy for BEA, FCE "
        "and CWEB; char scores Chinese and Japanese by character (default: that of --test, or else none, "
        "as the official scorers)",
    )


def add_scoring_options(parser: argparse.ArgumentParser) -> None:
    add_gold_options(parser)
    add = parser.add_argument
    add("--refs", **FILES, help="with --source: one file for each annotator")
    add("--metric", type=str.lower, help="m2, errant, gleu or green")
    add("--saved", action="store_true", help="the files are from `score --save`")
    add(
        "--reference-mode",
        choices=("annotated", "extracted"),
        help="the gold's own edits, or edits found between its sentences (default: its own, if it has any)",
    )
    add("--beta", type=float, default=0.5, help="the weight of recall in F (default: %(default)s)")
    add(
        "--max-unchanged-words",
        "--max_unchanged_words",
        type=int,
        default=2,
        metavar="N",
        help="m2: the most words that one edit may leave as they are (default: %(default)s)",
    )
    add(
        "--ignore-whitespace-casing",
        "--ignore_whitespace_casing",
        action="store_true",
        help="m2: leave out proposed edits that change only spacing or case",
    )
    add("--resamples", type=int, default=10_000, metavar="N", help="default: %(default)s")
    add("--seed", type=int, default=0, help="of the resampling (default: %(default)s)")
    add("--json", action="store_true", help="print one JSON object, with scores as fractions")


def read_gold(args: argparse.Namespace) -> "Gold":
    """Each option overrides what --test gives. A command without --refs reads the sources alone."""
    from gec_eb_lib.corpora.catalogue import catalogue
    from gec_eb_lib.corpora.typed_prompts import N_EXAMINED, refuse_typed_prompt
    from gec_eb_lib.scoring import Gold, load_test_set
    from gec_eb_lib.text.m2_format import read_m2
    from gec_eb_lib.text.pairs import read_parallel

    references, scores = getattr(args, "refs", None), "refs" in args
    if args.gold and not args.source and not references:
        gold = Gold(read_m2(args.gold))
    elif args.source and (references or not scores) and not args.gold:
        gold = Gold(read_parallel(args.source, references or []))
        refuse_typed_prompt(gold.examples[:N_EXAMINED], args.source)
    elif args.test and not (args.gold or args.source or references):
        gold = load_test_set(args.test)
    else:
        raise GecError(
            "give either --test NAME, --gold FILE.m2, or --source FILE" + " with --refs FILE..." * scores
        )
    if args.test and not gold.label:
        if not (spec := catalogue().get(args.test.lower())):
            raise GecError(unknown("test set", args.test, catalogue()))
        gold = gold._replace(metric=spec.metric, tokenisation=spec.tokenisation)
    if scores and args.test and not any(example.references for example in gold.examples):
        raise GecError(f"{gold.label} is blind, so only its organisers can score it; see docs/scoring.md")
    metric, style = getattr(args, "metric", None), args.tokenisation
    return gold._replace(metric=metric or gold.metric, tokenisation=style or gold.tokenisation)


def read_outputs(args: argparse.Namespace, gold: "Gold", paths: Sequence[Path]) -> dict[str, list[str]]:
    """All are read first, so that a faulty file is found before any work."""
    from gec_eb_lib.text.reading import read_aligned

    against = args.gold or args.source or gold.label
    return {str(path): read_aligned(path, len(gold.examples), against) for path in paths}


def saved_scores(args: argparse.Namespace, paths: Sequence[Path]) -> "dict[str, Score]":
    from gec_eb_lib.scoring import Score

    if args.metric or args.test or args.gold or args.source or args.refs:
        raise GecError("--saved takes no metric and no gold: saved scores carry their own")
    return {str(path): Score.load(path) for path in paths}


def scored(
    args: argparse.Namespace, gold: "Gold", outputs: Mapping[str, Sequence[str]], **other: Any
) -> "dict[str, Score]":
    from gec_eb_lib.scoring import score_systems

    if not gold.metric:
        raise GecError("give --metric or --test, or --saved for files written by `gec-eb score --save`")
    options = {name: getattr(args, name) for name in OPTIONS} | other
    with torch_hidden():
        return score_systems(gold.metric, outputs, gold.examples, tokenisation=gold.tokenisation, **options)


@contextmanager
def torch_hidden() -> Iterator[None]:
    """spaCy imports torch wherever it is installed, which takes seconds, and ERRANT has no use for it."""
    modules: dict[str, Any] = sys.modules
    modules.setdefault("torch", None)
    try:
        yield
    finally:
        if modules.get("torch", True) is None:
            del modules["torch"]


def print_counts(rows: dict[str, dict[str, float]], like: "Score") -> None:
    counts = {"tp": "TP", "fp": "FP", "fn": "FN"}
    headings = {**counts, "precision": "P", "recall": "R", like.scorer.key: like.measure}
    width = max(map(len, rows))
    print(" " * width + "".join(f"{headings[name]:>9}" for name in next(iter(rows.values()))))
    for label, row in rows.items():
        cells = (f"{value:9.0f}" if name in counts else f"{100 * value:9.2f}" for name, value in row.items())
        print(label.ljust(width) + "".join(cells))
    print(f"[{like.signature}]")
