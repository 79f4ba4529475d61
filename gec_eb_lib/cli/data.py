"""`gec-eb data status`, `check` and `fetch`."""

import argparse
import sys
from dataclasses import replace

from gec_eb_lib.errors import GecError


def add_commands(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser("data", help="see which corpora are here, and download the public ones")
    parser.set_defaults(run=_status)
    actions = parser.add_subparsers(metavar="ACTION")
    actions.add_parser("status", help="list the corpora, and how to get those that are missing")

    check = actions.add_parser("check", help="read a profile's data, and show its splits and their overlap")
    check.add_argument("--profile", default="demo", metavar="NAME|FILE.toml", help="default: demo")
    check.set_defaults(run=_check)

    fetch = actions.add_parser("fetch", help="download public corpora into GEC_EB_DATA (default: ./corpora)")
    fetch.add_argument(
        "names", nargs="*", metavar="NAME", help="what to download (default: all that is public)"
    )
    fetch.add_argument(
        "--accept-licences",
        "--accept-licenses",
        "--yes",
        "-y",
        action="store_true",
        help="accept without being asked",
    )
    fetch.add_argument(
        "--mirror", metavar="URL", help="a web folder with the archives, under their official names"
    )
    fetch.set_defaults(run=_fetch)


def _status(args: argparse.Namespace) -> None:
    from gec_eb_lib.corpora.catalogue import catalogue, corpus_paths, data_dir, how_to_get

    print(f"Corpora folder: {data_dir()} (GEC_EB_DATA sets it)\n")
    missing: dict[str, list[str]] = {}
    for name, spec in catalogue().items():
        found = [path.is_file() for path in corpus_paths(spec)]
        state = (
            "present" if all(found) else f"{sum(found)} of {len(found)} files" if any(found) else "missing"
        )
        print(f"{name:<17}{state:<15}{spec.label}")
        if not all(found):
            missing.setdefault(spec.origin, []).append(name)
    for origin, names in missing.items():
        print(f"\n{', '.join(names)}\n  {how_to_get(origin)}")


def _check(args: argparse.Namespace) -> None:
    import pandas as pd

    from gec_eb_lib.data_summary import describe_columns, describe_data
    from gec_eb_lib.profiles import load_profile
    from gec_eb_lib.profiles.checks import check_profile, require_stages

    profile = load_profile(args.profile)
    check_profile(profile)
    if profile.methods:
        require_stages(profile)
    table = pd.DataFrame(describe_data(profile))
    heading = f"Profile {profile.name}. {profile.notice}"
    print(heading, *describe_columns(profile), table.to_string(index=False), sep="\n\n")


def _fetch(args: argparse.Namespace) -> None:
    from gec_eb_lib.corpora.catalogue import data_dir
    from gec_eb_lib.corpora.fetching import archives, fetch

    public, folder = archives(), data_dir()
    wanted = []
    for origin in dict.fromkeys([_origin(name, list(public)) for name in args.names] or public):
        archive = public[origin]
        if archive.is_in(folder):
            print(f"{archive.title} is already in {folder / archive.folder}")
        elif args.mirror:
            wanted.append(replace(archive, url=f"{args.mirror.rstrip('/')}/{archive.file_name}"))
        else:
            wanted.append(archive)
    for archive in wanted:
        source = archive.url or f"pip download {archive.package}"
        print(f"{archive.title}\n  from: {source}\n  licence: {archive.licence}", file=sys.stderr)
    if wanted and not (args.accept_licences or _accepts()):
        raise GecError("nothing was downloaded: accept the licences when asked, or with --accept-licences")
    failures = []
    for archive in wanted:
        try:
            fetch(archive, folder)
            print(f"{archive.title} is now in {folder / archive.folder}")
        except GecError as error:  # one host being down should not cost the other corpora
            failures.append(str(error))
    if failures:
        raise GecError("\n".join(failures))


def _origin(name: str, public: list[str]) -> str:
    """A corpus may be asked for by its own name (`bea.dev`) or its archive's (`wi`)."""
    from gec_eb_lib.corpora.catalogue import catalogue, how_to_get

    spec = catalogue().get(name)
    origin = spec.origin if spec else name
    if origin in public:
        return origin
    advice = how_to_get(origin) if spec else f"Choose from {', '.join(public)}."
    raise GecError(f"{name} cannot be downloaded. {advice}")


def _accepts() -> bool:
    if not sys.stdin.isatty():
        return False
    print("Do you accept these licences? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
