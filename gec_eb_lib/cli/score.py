"""`gec-eb score`: one system's score, or a leaderboard of several, with an error analysis."""

import argparse
import json
import shutil
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import mode
from typing import TYPE_CHECKING, Any

from gec_eb_lib.cli.options import add_force, add_style
from gec_eb_lib.cli.scoring_options import (
    FILES,
    add_scoring_options,
    print_counts,
    read_gold,
    read_outputs,
    saved_scores,
    scored,
    torch_hidden,
)
from gec_eb_lib.errors import GecError, GecWarning, unknown

if TYPE_CHECKING:
    from gec_eb_lib.analysis.error_types import ErrorAnalysis
    from gec_eb_lib.scoring import Gold, Ranking, Score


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
        _print_one(args, first, *(each.get(str(paths[0])) for each in (analyses, extracted)))
    if paths[1:] or args.out:
        ranking = rank(by_system(scores), args.resamples, args.seed)
        order = dict.fromkeys([*(args.pair or ()), *(each.name for each in ranking.systems)])
        _show(args, ranking, files, by_system(analyses, order), by_system(extracted), gold.label)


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


def _by_type(analyses: "Sequence[ErrorAnalysis]", level: str) -> dict[str, dict[str, float]]:
    return {kind: each.summary() for kind, each in analyses[0].by_type(level).items()}


def _print_one(args: argparse.Namespace, score: "Score", analysis: Any, extracted: Any) -> None:
    by_type = _by_type([analysis], args.by_type) if analysis else {}
    if args.json:
        print(
            json.dumps(
                {**score.summary(), "signature": str(score.signature)}
                | ({"by_type": by_type} if analysis else {})
            )
        )
        return
    if analysis and (typed := analysis.scores["correction"]).signature != score.signature:
        print_counts({**by_type, "all": typed.summary()}, typed)
        print()
        by_type = {}
    print_counts(
        {**by_type, "all": score.summary()} | ({"re-extracted": extracted.summary()} if extracted else {}),
        score,
    )


def _show(
    args: argparse.Namespace,
    ranking: "Ranking",
    files: Mapping[str, list[Path]],
    analyses: Any,
    extracted: Any,
    test: str,
) -> None:
    is_many = sum(map(len, files.values())) > 1
    if is_many and args.json:
        print(json.dumps(_as_json(ranking, files, analyses, args.by_type)))
    elif is_many:
        from gec_eb_lib.report import error_types, error_types_pair, leaderboard

        tables = [leaderboard(ranking, test, extracted)]
        tables += (
            [(error_types_pair if ranking.pairs else error_types)(analyses, args.by_type, test)]
            if analyses
            else []
        )
        print(
            *(table.text(shutil.get_terminal_size((120, 0)).columns or 120) for table in tables), sep="\n\n"
        )
        print(f"[{ranking.systems[0].scores[0].signature}]")
    if args.out:
        from gec_eb_lib.report import write_evaluation

        options = {"extracted": extracted, "style": args.style, "bare": args.bare, "force": args.force}
        paths = write_evaluation(ranking, args.out.expanduser(), analyses, test, **options)
        print(f"gec-eb: wrote {len(paths)} files into {args.out}", file=sys.stderr)


def _as_json(
    ranking: "Ranking", files: Mapping[str, list[Path]], analyses: Any, level: str
) -> dict[str, Any]:
    """The systems keep the order in which they were given."""
    systems = {}
    for place, each in enumerate(ranking.systems, 1):
        facts = {
            "rank": place,
            "interval": each.interval,
            "groups": each.groups,
            "files": list(map(str, files[each.name])),
        }
        systems[each.name] = {
            "name": each.name,
            **each.summary(),
            "signature": str(each.scores[0].signature),
            **facts,
        }
        if analyses and len(analyses[each.name]) == 1:
            systems[each.name]["by_type"] = _by_type(analyses[each.name], level)
    pairs = [
        {
            "system": pair.system,
            "baseline": pair.baseline,
            **vars(pair.comparison),
            "p_holm": pair.p_holm,
            "differs": pair.differs,
        }
        for pair in ranking.pairs
    ]
    return {"systems": [systems[name] for name in files], "pairs": pairs}
