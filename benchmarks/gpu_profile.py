"""A whole profile on CUDA, killed once and resumed, against the same on the CPU. `gpu.py` calls it.

It needs no network, fairseq or spaCy: the model starts from scratch, on the built-in sample.
"""

import os
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from gec_eb_lib.methods import METHODS
from gec_eb_lib.results import Results

PROFILE = f"""
extends = "smoke"
methods = {list(METHODS)}
beam = 2
model.backend = "transformers"
augmentation = {{ alignment = "plain", n_candidates = 3 }}
"""
KILLED_AT = 12  # an update of the base model
# The command itself, with a checkpoint after every update, and a kill after so many unless that is 0.
COMMAND = """
import itertools, os, signal, sys
from gec_eb_lib.cli.main import main
from gec_eb_lib.training import loop

step, numbers, last = loop.Updater.step, itertools.count(1), int(sys.argv[1])
if last:
    loop.CHECKPOINT_SECONDS, loop.READ_EVERY = 0, 1
    loop.Updater.step = lambda *a: os.kill(os.getpid(), signal.SIGKILL) if next(numbers) > last else step(*a)
sys.exit(main(sys.argv[2:]))
"""
# Rounding grows over updates, and may change a candidate. Gumbel noise is drawn on the device, and differs.
TOLERANCE, WITH_NOISE = 0.02, {"rn-word": 0.1, "rn-sent": 0.1}


def whole_profile() -> tuple[dict[str, float], list[str]]:
    """The relative error of each system's losses, and what went wrong."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "check.toml").write_text(PROFILE, encoding="utf-8")
        train = ("train", "--profile", folder / "check.toml", "--out")
        with ThreadPoolExecutor() as pool:
            on_cpu = pool.submit(_run, 0, *train, folder / "cpu", CUDA_VISIBLE_DEVICES="")
            _run(KILLED_AT, *train, folder / "device")
            has_checkpoint = any(folder.glob("device/cache/base-*/.resume.pt"))
            _run(0, *train, folder / "device")
            _run(0, "report", "--results", folder / "device", "--out", folder / "report")
            on_cpu.result()
        faults = [] if has_checkpoint else ["the kill left no checkpoint"]
        faults += [] if (folder / "report/figures/table3.tex").is_file() else ["the report has no Table 3"]
        expected, found = Results.load(folder / "cpu"), Results.load(folder / "device")
    print(f"a whole profile ran on {found.runs['dm', 1].hardware}", file=sys.stderr)
    figures = {}
    for run in expected.histories:
        ours, theirs = (
            np.array([row["loss"] for row in r.histories[run].logs["updates"]]) for r in (found, expected)
        )
        error = figures[f"profile_{run[0]}_loss_error"] = float(
            np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
        )
        if not error < WITH_NOISE.get(run[0], TOLERANCE):
            faults.append(f"the losses of {run[0]} depart from the CPU's by {error:.2g}")
    gaps = [abs(found.scores[key].value - score.value) for key, score in expected.scores.items()]
    return figures | {"profile_largest_score_gap": 100 * max(gaps)}, faults


def _run(killed_at: int, *arguments: object, **variables: str) -> None:
    command = [sys.executable, "-c", COMMAND, str(killed_at), *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode != (-signal.SIGKILL if killed_at else 0):
        sys.exit(f"gec-eb {arguments[0]} ended with status {done.returncode}:\n{done.stderr[-2000:]}")
