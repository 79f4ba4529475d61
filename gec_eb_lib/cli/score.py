"""`gec-eb score` and `gec-eb compare`."""

import argparse
import json
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path
from statistics import mean
from typing import TYPE_CHECKING, Any

from gec_eb_lib.cli.options import add_force
from gec_eb_lib.errors import GecError, naming
from gec_eb_lib.text.tokenisation import STYLES

if TYPE_CHECKING:
    from gec_eb_lib.scoring import Score


def add_commands(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    score = subparsers.add_parser("score", help="score a system's output by M2, ERRANT or GLEU")
    score.add_argument("--hyp", **_FILES, required=True, help="one output a line; each file is a system")
    _add_scoring_options(score, metric_required=True)
    score.add_argument("--by-type", action="store_true", help="errant: also count by error type")
    score.add_argument("--save", type=Path, metavar="FILE", help="keep the per-sentence statistics as JSON")
    add_force(score)
    score.set_defaults(run=_score)

    compare = subparsers.add_parser("compare", help="test whether a system is better than a baseline")
    for name, whose in (("--hyp", "system"), ("--baseline", "baseline")):
        help_text = f"the {whose}'s outputs, one file for each training seed"
        compare.add_argument(name, **_FILES, required=True, help=help_text)
    _add_scoring_options(compare, metric_required=False)
    compare.add_argument("--saved", action="store_true", help="the files are from `score --save`")
    compare.add_argument("--resamples", type=int, default=10_000, metavar="N", help="default: %(default)s")
    compare.add_argument("--seed", type=int, default=0, help="of the resampling (default: %(default)s)")
    compare.set_defaults(run=_compare)


_FILES: dict[str, Any] = {"type": Path, "nargs": "+", "action": "extend", "metavar": "FILE"}


def _add_scoring_options(parser: argparse.ArgumentParser, metric_required: bool) -> None:
    add = parser.add_argument
    add("--metric", type=str.lower, required=metric_required, help="such as m2, errant or gleu")
    add("--gold", type=Path, metavar="FILE.m2", help="sources and annotated edits")
    add("--source", type=Path, metavar="FILE", help="instead of --gold: one source a line")
    add("--refs", **_FILES, help="with --source: one file for each annotator")
    add(
        "--tokenisation",
        "--tokenization",
        choices=STYLES,
        default="none",
        help="put outputs back into the gold's style first: nltk for CoNLL and JFLEG, spacy for BEA, FCE "
        "and CWEB; char scores Chinese and Japanese by character (default: none, as the official scorers)",
    )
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
    add("--json", action="store_true", help="print one JSON object, with scores as fractions")


def _score(args: argparse.Namespace) -> None:
    from gec_eb_lib.scoring.scores import require_replaceable

    if args.by_type and args.metric != "errant":
        raise GecError("--by-type needs --metric errant")
    if args.hyp[1:] and (args.save or args.by_type):
        raise GecError("--save and --by-type take one --hyp file")
    if args.save:
        inputs = filter(None, [*args.hyp, args.gold, args.source, *(args.refs or ())])
        if args.save.exists() and any(path.exists() and args.save.samefile(path) for path in inputs):
            raise GecError(f"--save would replace {args.save}, which is being scored; choose another name")
        if not args.force:
            require_replaceable(args.save)
    scores = _score_files(args, args.hyp)
    if scores[1:]:
        _print_systems(dict(zip(map(str, args.hyp), scores, strict=True)), args.json)
        return
    (result,) = scores
    if args.save:
        result.save(args.save, args.force)
    by_type = result.by_type() if args.by_type else {}
    if args.json:
        extra = {"by_type": by_type} if args.by_type else {}
        print(json.dumps({**result.summary(), "signature": str(result.signature), **extra}))
    else:
        _print_table({**by_type, "all": result.summary()}, result)


def _print_systems(scores: "dict[str, Score]", as_json: bool) -> None:
    from gec_eb_lib.scoring import compare

    if not as_json:
        _print_table({name: each.summary() for name, each in scores.items()}, next(iter(scores.values())))
        return
    systems = [
        {"name": name, **each.summary(), "signature": str(each.signature)} for name, each in scores.items()
    ]
    pairs = [
        {"system": one, "baseline": other, **vars(compare([scores[one]], [scores[other]]))}
        for one, other in combinations(scores, 2)
    ]
    print(json.dumps({"systems": systems, "pairs": pairs}))


def _compare(args: argparse.Namespace) -> None:
    from gec_eb_lib.scoring import Score, compare

    paths = [*args.hyp, *args.baseline]
    if args.saved and (args.metric or args.gold or args.source or args.refs):
        raise GecError("--saved takes no metric and no gold: saved scores carry their own")
    if not args.saved and not args.metric:
        raise GecError("give --metric, or --saved for files written by `gec-eb score --save`")
    scores = [Score.load(path) for path in paths] if args.saved else _score_files(args, paths)
    system, baseline = scores[: len(args.hyp)], scores[len(args.hyp) :]
    result = compare(system, baseline, args.resamples, args.seed)
    ours, theirs = _mean_summary(system), _mean_summary(baseline)
    if args.json:
        print(json.dumps({**ours, "signature": str(scores[0].signature), "baseline": theirs, **vars(result)}))
        return
    _print_table({"system": ours, "baseline": theirs}, scores[0])
    low, high = (100 * end for end in result.interval)
    print(f"\ndifference {100 * result.difference:+.2f}, 95% interval {low:+.2f} to {high:+.2f}")
    print(f"p = {result.p:.4g} (paired bootstrap, one-sided, {args.resamples:,} resamples)")
    print(f"sign test p = {result.sign_test_p:.2g} (the paper's test, which overstates the evidence)")


def _score_files(args: argparse.Namespace, paths: Sequence[Path]) -> "list[Score]":
    from gec_eb_lib.scoring import score
    from gec_eb_lib.text.m2_format import read_m2
    from gec_eb_lib.text.pairs import read_parallel
    from gec_eb_lib.text.reading import read_aligned

    if args.gold and not args.source and not args.refs:
        gold = read_m2(args.gold)
    elif args.source and args.refs and not args.gold:
        gold = read_parallel(args.source, args.refs)
    else:
        raise GecError("give either --gold FILE.m2, or --source FILE with --refs FILE...")
    # All are read first, so that a faulty file is found before any work.
    outputs = [read_aligned(path, len(gold), args.gold or args.source) for path in paths]
    names = ("tokenisation", "beta", "reference_mode", "max_unchanged_words", "ignore_whitespace_casing")
    scores = []
    for path, lines in zip(paths, outputs, strict=True):
        with naming(path), _torch_hidden(), warnings.catch_warnings(record=True) as caught:
            scores.append(score(args.metric, lines, gold, **{name: getattr(args, name) for name in names}))
        for warning in caught:
            warnings.warn(f"{path}: {warning.message}", warning.category, stacklevel=1)
    return scores


@contextmanager
def _torch_hidden() -> Iterator[None]:
    """spaCy imports torch wherever it is installed, which takes seconds, and ERRANT has no use for it."""
    modules: dict[str, Any] = sys.modules
    modules.setdefault("torch", None)
    try:
        yield
    finally:
        if modules["torch"] is None:
            del modules["torch"]


def _mean_summary(scores: "Sequence[Score]") -> dict[str, float]:
    summaries = [each.summary() for each in scores]
    return {name: mean(summary[name] for summary in summaries) for name in summaries[0]}


def _print_table(rows: dict[str, dict[str, float]], scored: "Score") -> None:
    counts = {"tp": "TP", "fp": "FP", "fn": "FN"}
    headings = {**counts, "precision": "P", "recall": "R", scored.scorer.key: scored.measure}
    width = max(map(len, rows))
    print(" " * width + "".join(f"{headings[name]:>9}" for name in scored.summary()))
    for label, row in rows.items():
        cells = (f"{value:9.0f}" if name in counts else f"{100 * value:9.2f}" for name, value in row.items())
        print(label.ljust(width) + "".join(cells))
    print(f"[{scored.signature}]")
