"""`gec-eb score`: one system's score, or a leaderboard of several, with an error analysis."""

import argparse
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import mode
from typing import TYPE_CHECKING, Any

from gec_eb_lib.cli.options import add_force, add_style
from gec_eb_lib.cli.score_output import print_one, show_ranking
from gec_eb_lib.cli.scoring_options import (
    FILES,
    add_scoring_options,
    read_gold,
    read_outputs,
    saved_scores,
    scored,
    torch_hidden,
)
from gec_eb_lib.errors import GecError, GecWarning, unknown

if TYPE_CHECKING:
    from gec_eb_lib.analysis.error_types import ErrorAnalysis
    from gec_eb_lib.scoring import Gold


def add_commands(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser("score", help="score and rank systems' outputs, also by error type")
    add = parser.add_argument
    add("--hyp", **FILES, default=[], help="one output a line; each file is a system")
    add(
        "--system",
        nargs="+",
        action="append",
        default=[],
        metavar=("NAME", "FILE"),
        help="a named system, with a file for each of its seeds",
    )
    add_scoring_options(parser)
    add(
        "--by-type",
        nargs="?",
        const="",
        metavar="operation|main|full",
        help="also count by ERRANT's error types, in English (default: full for one file, else main)",
    )
    add(
        "--pair",
        nargs=2,
        metavar="NAME",
        help="with --by-type: the two systems to set side by side (default: the best)",
    )
    add("--save", type=Path, metavar="FILE", help="keep one file's per-sentence statistics as JSON")
    add("--out", type=Path, metavar="DIR", help="write the tables as CSV, Markdown and LaTeX")
    add_style(parser)
    add_force(parser)
    parser.set_defaults(run=_score)


def _score(args: argparse.Namespace) -> None:
    from gec_eb_lib.scoring import Gold, rank

    files = _systems(args)
    paths = [path for own in files.values() for path in own]
    _check(args, files, paths)
    gold = Gold([]) if args.saved else read_gold(args)
    outputs = {} if args.saved else read_outputs(args, gold, paths)
    scores = saved_scores(args, paths) if args.saved else scored(args, gold, outputs)
    analyses = _analysed(args, gold, outputs) if args.by_type is not None else {}
    # Papers report either kind of reference, and the re-extracted ones score several points higher.
    first = scores[str(paths[0])]
    has_both = args.test and (first.metric, first.signature.references, args.reference_mode) == (
        "errant",
        "annotated",
        None,
    )
    with _unrepeated():
        extracted = (
            scored(args, gold, outputs, reference_mode="extracted") if has_both and not args.json else {}
        )

    def by_system(by_file: Mapping[str, Any], names: Iterable[str] = files) -> dict[str, Any]:
        return {name: [by_file[str(path)] for path in files[name]] for name in names} if by_file else {}

    if args.save:
        first.save(args.save, args.force)
    if not paths[1:]:
        print_one(args, first, analyses.get(str(paths[0])), extracted.get(str(paths[0])))
    if paths[1:] or args.out:
        ranking = rank(by_system(scores), args.resamples, args.seed)
        order = dict.fromkeys([*(args.pair or ()), *(each.name for each in ranking.systems)])
        show_ranking(args, ranking, files, by_system(analyses, order), by_system(extracted), gold.label)


def _systems(args: argparse.Namespace) -> dict[str, list[Path]]:
    from gec_eb_lib.runtime.files import short_names

    if lonely := [name for name, *paths in args.system if not paths]:
        raise GecError(f"--system takes a name and then its files, and {lonely[0]!r} has none")
    named = [*zip(short_names(args.hyp), ([path] for path in args.hyp), strict=True)]
    named += [(name, list(map(Path, paths))) for name, *paths in args.system]
    if not named:
        raise GecError("give the outputs with --hyp FILE..., or with --system NAME FILE...")
    if len(dict(named)) < len(named):
        raise GecError(f"two systems are called {mode(name for name, _ in named)!r}; name each with --system")
    return dict(named)


def _check(args: argparse.Namespace, files: Mapping[str, list[Path]], paths: Sequence[Path]) -> None:
    """All that can be refused before any scoring."""
    from gec_eb_lib.analysis.error_types import level_named
    from gec_eb_lib.scoring.scores import require_replaceable

    if args.by_type is not None:
        args.by_type = level_named(args.by_type or ("main" if paths[1:] else "full"))
        if args.saved:
            raise GecError("--by-type needs the output files, and not their saved scores")
    if args.pair and args.by_type is None:
        raise GecError("--pair goes with --by-type")
    if strangers := [name for name in args.pair or () if name not in files]:
        raise GecError(unknown("system", strangers[0], files))
    if args.save and paths[1:]:
        raise GecError("--save takes one --hyp file")
    if args.save:
        inputs = filter(None, [*paths, args.gold, args.source, *(args.refs or ())])
        if args.save.exists() and any(path.exists() and args.save.samefile(path) for path in inputs):
            raise GecError(f"--save would replace {args.save}, which is being scored; choose another name")
        if not args.force:
            require_replaceable(args.save)


def _analysed(
    args: argparse.Namespace, gold: "Gold", outputs: Mapping[str, list[str]]
) -> "dict[str, ErrorAnalysis]":
    from gec_eb_lib.analysis.error_types import analyse_systems

    # Under --metric errant the types add up to the score, so both take the same gold edits.
    has_edits = all(example.edits is not None for example in gold.examples)
    same = "annotated" if gold.metric == "errant" and has_edits and args.by_type == "full" else None
    options = {
        "tokenisation": gold.tokenisation,
        "beta": args.beta,
        "reference_mode": args.reference_mode or same,
    }
    with torch_hidden(), _unrepeated():
        return analyse_systems(outputs, gold.examples, **options)


@contextmanager
def _unrepeated() -> Iterator[None]:
    """Scoring has warned of the outputs' faults already."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", GecWarning)
        yield
