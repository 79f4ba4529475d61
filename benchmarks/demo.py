"""The demo, first from nothing and then all cached, against the released code in the same environment."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import workload

ROOT = Path(__file__).parents[1]
RELEASED = "6c6c5c7"


def seconds_of(checkout: Path, scratch: Path) -> list[float]:
    """Each side has its own cache of ERRANT's edits, and its demo is held to the chosen precision."""
    profile = checkout / "data" / "profiles" / "demo.toml"
    profile.write_text(f'precision = "{workload.precision}"\n' + profile.read_text("utf-8"), "utf-8")
    variables = os.environ | {"PYTHONPATH": str(checkout), "GEC_EB_CACHE": str(scratch / "cache")}
    command, spent = [sys.executable, "-m", "gec_eb_lib", "reproduce", "--out", str(scratch / "run")], []
    for _ in range(2):
        started = time.perf_counter()
        subprocess.run(command, cwd=checkout, env=variables, stdout=sys.stderr, check=True)
        spent.append(time.perf_counter() - started)
    return spent


def run() -> dict[str, float]:
    """Our side is the last commit."""
    seconds = {}
    for commit in ("HEAD", RELEASED):
        with tempfile.TemporaryDirectory() as scratch:
            checkout = Path(scratch, "checkout")
            subprocess.run(["git", "clone", "-q", str(ROOT), str(checkout)], check=True)
            subprocess.run(["git", "checkout", "-q", commit], cwd=checkout, check=True)
            seconds[commit] = seconds_of(checkout, Path(scratch))
    (first, cached), (first_before, cached_before) = seconds.values()
    return {
        "demo_first": first_before / first,
        "demo_cached": cached_before / cached,
        "demo_first_seconds": first,
        "demo_cached_seconds": cached,
    }
