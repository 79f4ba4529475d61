"""`gec-eb correct` and `gec-eb export`: a trained model at work, here or elsewhere."""

import argparse
import codecs
import json
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from gec_eb_lib.errors import GecError, GecWarning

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
        help="what the model reads: spacy, nltk, plain or none (default: as it was trained, else spacy)",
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

    is_typed = args.file == "-" and sys.stdin.isatty()
    text = "" if is_typed else _read(args.file)  # first, since a model is slow to load
    corrector = Corrector(
        args.model,
        args.method,
        args.seed,
        beam=args.beam,
        tokenisation=args.tokenisation,
        tokenised=args.tokenised,
        split=not args.no_split,
        threshold=args.threshold,
    )
    for found in corrector.located:
        if found.description != found.name:
            print(f"gec-eb: using {found.description}", file=sys.stderr)
    if is_typed:
        print("gec-eb: type a line to have it corrected; Ctrl-D ends", file=sys.stderr)
    for part in sys.stdin if is_typed else [text]:
        # As bytes, so that neither the locale nor the platform changes a character or a line end.
        sys.stdout.buffer.write(_written(corrector, part, args).encode("utf-8", "replace"))
        sys.stdout.buffer.flush()


def _written(corrector: "Corrector", text: str, args: argparse.Namespace) -> str:
    if not (args.m2 or args.json):
        return corrector.correct(text)
    corrections = corrector.corrections(text.removeprefix("\ufeff"))
    return "".join(done.m2() if args.m2 else json.dumps(done.record()) + "\n" for done in corrections)


def _read(file: str) -> str:
    """With its line ends, blank lines and UTF-8 byte order mark, which the corpus readers drop."""
    from bs4.dammit import UnicodeDammit

    from gec_eb_lib.text.reading import MAX_FILE_BYTES

    name = "standard input" if file == "-" else file
    with sys.stdin.buffer if file == "-" else Path(file).expanduser().open("rb") as stream:
        content = stream.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise GecError(f"{name} is over the limit of {MAX_FILE_BYTES:,} bytes; split it")
    if not content.removeprefix(codecs.BOM_UTF8):
        return ""
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    if "\0" in text or decoded.contains_replacement_characters:
        raise GecError(f"{name} is not text that can be read; unpack it, or save it as UTF-8 text")
    if encoding != "utf-8":
        warnings.warn(f"{name} was read as {encoding}; the output is UTF-8", GecWarning, stacklevel=1)
        return text
    return content.decode()


def _export(args: argparse.Namespace) -> None:
    from gec_eb_lib.correcting import export

    found = export(args.model, args.out, args.method, args.seed)
    print(f"gec-eb: exported {found.description}", file=sys.stderr)
    print(args.out)
