"""`gec-eb init`: the notebooks and a starter profile, copied out for editing."""

import argparse
import json
import re
import shlex
from pathlib import Path

from gec_eb_lib.errors import GecError
from gec_eb_lib.runtime.files import shipped
from gec_eb_lib.runtime.ownership import claim

PROFILE = "mine.toml"
PLACEHOLDER = '"pairs.csv"'
MANUAL_LINK = re.compile(rb"\[([^][\n]+)\]\(\.\./([\w/-]+\.md)[^)\n]*\)")


def add_commands(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser("init", help="copy the notebooks and a starter profile out for editing")
    parser.add_argument("folder", type=Path, metavar="DIR", help="files that are there already are kept")
    parser.add_argument(
        "--data", type=Path, metavar="FILE", help="your sentence pairs, for the profile to name"
    )
    parser.set_defaults(run=_init)


def _init(args: argparse.Namespace) -> None:
    folder, starter = args.folder.expanduser(), shipped("data", "starter.toml").read_text(encoding="utf-8")
    if args.data:
        if not (data := args.data.expanduser().resolve()).is_file():
            raise GecError(f"{args.data}: no such file")
        named = data.relative_to(folder.resolve()) if data.is_relative_to(folder.resolve()) else data
        starter = starter.replace(PLACEHOLDER, json.dumps(named.as_posix(), ensure_ascii=False), 1)
    contents = {folder / PROFILE: starter.encode()}
    for notebook in sorted(shipped("notebooks").glob("*.ipynb")):
        # The manual is not beside the copies, so a link to it would lead nowhere.
        unlinked = MANUAL_LINK.sub(rb"\1 (`\2` in the repository)", notebook.read_bytes())
        contents[folder / "notebooks" / notebook.name] = unlinked
    (folder / "notebooks").mkdir(parents=True, exist_ok=True)
    for path, content in contents.items():
        try:
            with path.open("xb") as stream:
                stream.write(content)
            claim([path] if path.suffix == ".ipynb" else [])
            print(f"wrote {path}")
        except FileExistsError:
            print(f"kept  {path}, which was there")
    profile = shlex.quote(str(folder / PROFILE))
    print(f"\nSee that {profile} names your sentence pairs. Then:")
    print(f"  gec-eb data check --profile {profile}\n  gec-eb reproduce --profile {profile}")
