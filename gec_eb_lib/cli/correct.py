"""`gec-eb correct` and `gec-eb export`: a trained model at work, here or elsewhere."""

import argparse
import json
import os
import sys
from collections.abc import Iterable
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gec_eb_lib.correcting import Corrector

MODEL_HELP = "a run folder, a model's folder or a hub name"


def add_commands(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser(
        "correct",
        help="correct text with a trained model",
        description="Writes one line for each line read, with the writer's own spacing and line ends.",
    )
    parser.add_argument("file", nargs="?", default="-", metavar="FILE", help="default: standard input")
    parser.add_argument(
        "--model",
        action="append",
        required=True,
        metavar="DIR|NAME",
        help=f"{MODEL_HELP}; several are an ensemble",
    )
    _add_choice(parser, "default: its lowest; 1,2,3 is an ensemble")
    forms = parser.add_mutually_exclusive_group()
    forms.add_argument("--m2", action="store_true", help="write the edits as M2, a block for each line")
    forms.add_argument("--json", action="store_true", help="write text and edits as JSON, an object a line")
    forms.add_argument("--diff", action="store_true", help="show the edits in place, in colour at a terminal")
    parser.add_argument(
        "--prefix",
        default="",
        metavar="TEXT",
        help="what the model reads before each sentence (default: its own)",
    )
    parser.add_argument(
        "--template", default="", metavar="TEXT", help="its whole prompt, with {source} for the sentence"
    )
    parser.add_argument("--beam", type=int, default=5, metavar="N", help="default: 5")
    parser.add_argument(
        "--threshold",
        type=float,
        default=0.0,
        metavar="P",
        help="make only the edits with at least this confidence, from 0 to 1 (default: every edit)",
    )
    parser.add_argument(
        "--tokenisation",
        default="",
        metavar="STYLE",
        help="what the model reads: spacy, nltk, plain, char or none (default: as trained, else spacy)",
    )
    parser.add_argument(
        "--tokenised",
        action=argparse.BooleanOptionalAction,
        help="whether the input is in tokens already (default: its punctuation tells)",
    )
    parser.add_argument("--no-split", action="store_true", help="take each line as one sentence")
    parser.set_defaults(run=_correct)

    parser = subparsers.add_parser("export", help="write a model for plain transformers or fairseq")
    parser.add_argument("--model", required=True, metavar="DIR|NAME", help=MODEL_HELP)
    _add_choice(parser, "default: its lowest")
    parser.add_argument("--out", required=True, metavar="DIR", help="a new or empty folder")
    parser.set_defaults(run=_export)


def _add_choice(parser: argparse.ArgumentParser, of_seed: str) -> None:
    parser.add_argument(
        "--method", default="", help="a run folder's system, base or vote (default: dm if there)"
    )
    parser.add_argument("--seed", default="", help=f"that system's seed ({of_seed})")


def _correct(args: argparse.Namespace) -> None:
    from gec_eb_lib.correcting import Corrector
    from gec_eb_lib.text.encoding import decoded_lines

    path = None if args.file == "-" else Path(args.file).expanduser()
    with path.open("rb") if path else sys.stdin.buffer as stream:  # first, since a model is slow to load
        corrector = Corrector(
            args.model,
            args.method,
            args.seed,
            beam=args.beam,
            tokenisation=args.tokenisation,
            tokenised=args.tokenised,
            split=not args.no_split,
            threshold=args.threshold,
            prefix=args.prefix,
            template=args.template,
            confidences=args.json,
            error_types=args.json or args.m2,
        )
        for found in corrector.located:
            if found.description:
                print(f"gec-eb: using {found.description}", file=sys.stderr)
        if not Path(args.model[0]).expanduser().exists() and not corrector.models[0].vocabulary.prompt:
            print(
                f"gec-eb: using {args.model[0]} with no prompt; if it needs one, add --prefix",
                file=sys.stderr,
            )
        if stream.isatty():
            print("gec-eb: type a line to have it corrected; Ctrl-D ends", file=sys.stderr)
            for line in sys.stdin:
                _write(corrector, [line], args)
        else:
            lines = decoded_lines(
                stream, str(path or "standard input"), corrector.located[0].indexed.language
            )
            _write(corrector, lines, args, path.stat().st_size if path else None)


def _write(
    corrector: "Corrector", lines: Iterable[str], args: argparse.Namespace, n_bytes: int | None = None
) -> None:
    """Each line as soon as it is corrected, so that an interruption keeps what was done."""
    from gec_eb_lib.runtime.progress import progress

    ended, to_correct = tee(lines)
    bare = (line.rstrip("\r\n") for line in to_correct)
    if args.m2 or args.json:
        bare = (line.removeprefix("\ufeff") for line in bare)
    in_colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    with progress(total=n_bytes or None, label="text corrected", unit="B") as bar:
        for done, line in zip(corrector.stream(bare), ended, strict=True):
            end = line[len(line.rstrip("\r\n")) :]
            text = done.diff(in_colour) if args.diff else done.text
            written = done.m2() if args.m2 else json.dumps(done.record()) + "\n" if args.json else text + end
            # As bytes, so that neither the locale nor the platform changes a character or a line end.
            sys.stdout.buffer.write(written.encode("utf-8", "replace"))
            sys.stdout.buffer.flush()
            bar.update(len(line.encode("utf-8", "replace")))


def _export(args: argparse.Namespace) -> None:
    from gec_eb_lib.correcting import export

    found = export(args.model, args.out, args.method, args.seed)
    print(f"gec-eb: exported {found.description or found.name}", file=sys.stderr)
    print(args.out)
