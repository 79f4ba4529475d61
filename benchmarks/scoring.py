"""How fast the scorers are, on published systems' outputs. All times are CPU seconds on one thread.

Needs the corpora in GEC_EB_DATA, and beside that folder `scores/`, with `expected.tsv` and `outputs/`.
"""

import csv
import json
import os
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks import plain_m2
from gec_eb_lib.corpora.catalogue import data_dir
from gec_eb_lib.errors import GecWarning
from gec_eb_lib.scoring import compare, score
from gec_eb_lib.text.examples import Example
from gec_eb_lib.text.m2_format import read_m2
from gec_eb_lib.text.reading import read_lines, read_text

CONLL = "conll14st-test-data/noalt/official-2014.combined.m2"
BEA_DEV = "wi+locness/m2/ABCN.dev.gold.bea19.m2"
LOOP_TOKENS = 200
GEC_EB = "from gec_eb_lib.cli.main import main; raise SystemExit(main())"
ERRANT_PARALLEL = "from errant.commands.parallel_to_m2 import main; main()"
# A child's peak memory starts from its parent's, so a small process stands between us and the command.
MEASURE = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-c", *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


class Usage(NamedTuple):
    time: float
    memory: float


def run() -> dict[str, float]:
    corpora = data_dir().resolve()
    published = corpora.parent / "scores"
    for path in (corpora / CONLL, corpora / BEA_DEV, published / "expected.tsv"):
        if not path.is_file():
            warnings.warn(f"the scoring benchmarks are left out: {path} is missing", GecWarning, stacklevel=1)
            return {}
    conll = read_m2(corpora / CONLL)
    outputs = {path.name: read_lines(path) for path in sorted(published.glob("outputs/conll14.*"))}
    with warnings.catch_warnings(), TemporaryDirectory() as scratch:
        warnings.simplefilter("ignore", GecWarning)  # about blank and unrelated outputs, which are meant
        return {
            **_m2_on_systems(conll, outputs, published / "expected.tsv"),
            **_m2_on_nonsense(conll),
            **_retokenising(conll, outputs),
            **_errant(corpora / BEA_DEV, published / "outputs", Path(scratch)),
            **_together(corpora, published / "outputs", Path(scratch)),
            **_growth(corpora / BEA_DEV, published / "outputs/bea-dev.T5-11B.txt", Path(scratch)),
        }


def _seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.thread_time()
    work(*arguments)
    return time.thread_time() - start


def _command(scratch: Path, program: str, *arguments: object) -> Usage:
    """A whole process, start-up included, with its cache in `scratch`."""
    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    environment = {**os.environ, **one_thread, "GEC_EB_CACHE": str(scratch)}
    command = [sys.executable, "-c", MEASURE, program, *map(str, arguments)]
    return Usage(*map(float, subprocess.check_output(command, env=environment).split()))


def _write(path: Path, lines: list[str]) -> Path:
    path.write_text("".join(line + "\n" for line in lines), encoding="utf-8")
    return path


def _m2_on_systems(gold: list[Example], outputs: dict[str, list[str]], expected: Path) -> dict[str, float]:
    ours = {name: _seconds(score, "m2", lines, gold) for name, lines in outputs.items()}
    listed = [row for row in csv.DictReader(read_lines(expected), delimiter="\t") if row["metric"] == "m2"]
    plain = sum(
        _seconds(plain_m2.sentence_rows, each.source.split(), line.split(), list((each.edits or {}).values()))
        for each, line in zip(gold, outputs["conll14.CAMB.txt"], strict=True)
    )
    system, baseline = ([score("m2", outputs[f"conll14.{name}.txt"], gold)] for name in ("CAMB", "CUUI"))
    return {
        "m2_vs_plain": plain / ours["conll14.CAMB.txt"],
        "m2_vs_official_listed": min(float(row["official_seconds"]) / ours[row["file"]] for row in listed),
        "m2_mlconv_seconds": ours["conll14.mlconv.txt"],
        "bootstrap_seconds": _seconds(compare, system, baseline),
    }


def _m2_on_nonsense(gold: list[Example]) -> dict[str, float]:
    """Every sentence at once: stuck halfway on its last three words, or replaced by another sentence."""
    halves = [words[: len(words) // 2 + 1] for words in (each.source.split() for each in gold)]
    looping = [" ".join((half + half[-3:] * LOOP_TOKENS)[:LOOP_TOKENS]) for half in halves]
    unrelated = [each.source for each in reversed(gold)]
    return {
        "m2_looping_seconds": _seconds(score, "m2", looping, gold),
        "m2_unrelated_seconds": _seconds(score, "m2", unrelated, gold),
    }


def _retokenising(gold: list[Example], outputs: dict[str, list[str]]) -> dict[str, float]:
    gains = [
        100 * (score("m2", lines, gold, tokenisation="nltk").value - score("m2", lines, gold).value)
        for lines in outputs.values()
    ]
    return {
        f"retokenise_f05_gain_{name}": of(gains) for name, of in (("mean", mean), ("min", min), ("max", max))
    }


def _errant(gold: Path, outputs: Path, scratch: Path) -> dict[str, float]:
    first = outputs / "bea-dev.T5-11B.txt"
    sources = _write(scratch / "sources.txt", [each.source for each in read_m2(gold)])
    lines = read_lines(first)
    lines[::5] = read_lines(outputs / "bea-dev.GECToR-2024.txt")[::5]
    second = _write(scratch / "mostly-seen.txt", lines)
    theirs = _command(scratch, ERRANT_PARALLEL, "-orig", sources, "-cor", first, "-out", scratch / "out.m2")
    unseen, seen = (
        _command(scratch, GEC_EB, "score", "--metric", "errant", "--gold", gold, "--hyp", path)
        for path in (first, second)
    )
    return {"errant_unseen": theirs.time / unseen.time, "errant_seen": theirs.time / seen.time}


def _together(corpora: Path, outputs: Path, scratch: Path) -> dict[str, float]:
    """A command for each file, against one for all that also tests every pair.

    Each side's cache starts empty.
    """
    ratios = {}
    for metric, gold, pattern in (("m2", CONLL, "conll14.*"), ("errant", BEA_DEV, "bea-dev.*")):
        paths = sorted(outputs.glob(pattern))[:10]
        command = (GEC_EB, "score", "--json", "--metric", metric, "--gold", corpora / gold, "--hyp")
        apart = sum(_command(scratch / "apart", *command, path).time for path in paths)
        ratios[f"{metric}_files_together"] = apart / _command(scratch / "together", *command, *paths).time
    return ratios


def _growth(gold: Path, output: Path, scratch: Path) -> dict[str, float]:
    """Ten copies of the test set against one, less the cost of a single sentence: 10 is linear."""
    blocks, lines = read_text(gold).strip().split("\n\n"), read_lines(output)
    saved = scratch / "saved.json"
    usages: dict[str, list[Usage]] = {"m2": [], "errant_cached": [], "bootstrap": []}
    for size in (1, len(lines), 10 * len(lines)):
        files = (
            *("--gold", _write(scratch / "gold.m2", [block + "\n" for block in (blocks * 10)[:size]])),
            *("--hyp", _write(scratch / "hyp.txt", (lines * 10)[:size])),
        )
        commands = {
            "m2": ("score", "--metric", "m2", *files, "--save", saved),
            "errant_cached": ("score", "--metric", "errant", *files),
            "bootstrap": ("compare", "--saved", "--hyp", saved, "--baseline", saved),
        }
        for name, arguments in commands.items():
            usages[name].append(_command(scratch, GEC_EB, *arguments))
    return {
        f"{name}_{kind}_growth_10x": (ten - start) / (one - start)
        for name, sizes in usages.items()
        for kind, start, one, ten in zip(Usage._fields, *sizes, strict=True)
    }


if __name__ == "__main__":
    print(json.dumps(run(), indent=2))
