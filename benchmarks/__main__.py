"""`./run bench`: speeds as ratios, each measured within one run. Leave the machine idle meanwhile."""

import argparse
import importlib
import json
import sys

from benchmarks import workload
from gec_eb_lib.errors import GecError
from gec_eb_lib.runtime.hardware import return_freed_memory

GROUPS = ("training", "decoding")
LONGER = ("scoring", "end_to_end", "streaming", "demo")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("--json", action="store_true", help="print one flat object")
    parser.add_argument("--only", nargs="+", choices=GROUPS + LONGER, default=GROUPS, help="groups to run")
    parser.add_argument("--precision", choices=("float32", "bfloat16"), default="float32", help="of our side")
    arguments = parser.parse_args()
    workload.precision = arguments.precision
    figures: dict[str, float] = {}
    try:
        for group in arguments.only:
            measured = importlib.import_module(f"benchmarks.{group}").run()
            measured = {key: float(f"{value:.4g}") for key, value in measured.items()}
            for key, value in measured.items():
                print(f"{key:40} {value:g}", file=sys.stderr if arguments.json else sys.stdout, flush=True)
            figures |= measured
            return_freed_memory()
    except GecError as error:
        sys.exit(f"bench: error: {error}")
    if arguments.json:
        print(json.dumps(figures))


if __name__ == "__main__":
    main()
