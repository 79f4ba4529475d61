"""What `gec-eb score` prints and writes."""

import argparse
import json
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gec_eb_lib.cli.scoring_options import (
    print_counts,
)

if TYPE_CHECKING:
    from gec_eb_lib.analysis.error_types import ErrorAnalysis
    from gec_eb_lib.scoring import Ranking, Score


def _by_type(analyses: "Sequence[ErrorAnalysis]", level: str) -> dict[str, dict[str, float]]:
    return {kind: each.summary() for kind, each in analyses[0].by_type(level).items()}


def print_one(
    args: argparse.Namespace, score: "Score", analysis: "ErrorAnalysis | None", extracted: "Score | None"
) -> None:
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


def show_ranking(
    args: argparse.Namespace,
    ranking: "Ranking",
    files: Mapping[str, list[Path]],
    analyses: "Mapping[str, Sequence[ErrorAnalysis]]",
    extracted: "Mapping[str, Sequence[Score]]",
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
    ranking: "Ranking",
    files: Mapping[str, list[Path]],
    analyses: "Mapping[str, Sequence[ErrorAnalysis]]",
    level: str,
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
