"""A run folder that the release of format 1 really wrote opens whole. Git's history supplies it."""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pandas as pd
import pytest

from gec_eb_lib.cli.main import main
from gec_eb_lib.correcting import correct
from gec_eb_lib.correcting.locating import locate
from gec_eb_lib.experiment import Experiment
from gec_eb_lib.results import Results

RELEASE = "6c6c5c7"
RENAMED = {"DM has the best win ratio": "The win ratios have the paper's order"}
PROFILE = """
extends = "smoke"
methods = ["ce", "dm", "gentle"]
beam = 2
model = { backend = "transformers", vocabulary_size = 200 }
base = [{ corpora = ["sample.train"], max_sentences = 40, synthetic = 1, learning_rate = 3e-3 }]
finetune.max_sentences = 12
augmentation = { alignment = "plain", n_candidates = 2 }
corpora.test = { files = ["test.m2"] }
corpora.dev = { files = ["dev.m2"] }
tests = ["test"]
dev = "dev"
systems.gentle = { method = "ce", label = "Gentle", finetune = { learning_rate = 1e-5 } }
difftag.systems = ["smt", "ce+tags"]
"""
WRITE = """
from gec_eb_lib.cli.main import main
main(["train", "--profile", "mine.toml", "--out", "run"])
main(["report", "--results", "run", "--out", "before"])
"""

pytestmark = pytest.mark.filterwarnings("ignore::gec_eb_lib.errors.GecWarning")


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    pytest.importorskip("bs4", reason="that release reads files through it")
    folder = tmp_path_factory.mktemp("format-1")
    archive = subprocess.run(["git", "archive", RELEASE], cwd=Path(__file__).parents[1], capture_output=True)
    if archive.returncode:
        pytest.skip("needs the repository's history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        wanted = [
            each
            for each in files
            if each.name.startswith(("gec_eb_lib", "data")) and "/results/" not in each.name
        ]
        files.extractall(folder / "release", wanted, filter="data")
    for name, verb in {"test": "go", "dev": "run"}.items():
        edit = f"A 1 2|||R|||{verb}s|||REQUIRED|||-NONE-|||0"
        (folder / f"{name}.m2").write_text(f"S She {verb} home .\n{edit}\n\nS We {verb} there .\n")
    (folder / "mine.toml").write_text(PROFILE)
    environment = os.environ | {"PYTHONPATH": str(folder / "release")}
    done = subprocess.run(
        [sys.executable, "-c", WRITE], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert (folder / "before/figures/table3.csv").is_file(), done.stderr
    assert json.loads((folder / "run/results/results.json").read_text())["format"] == 1
    return folder


def made(run):
    return {path.parent.name: path.stat().st_mtime_ns for path in run.glob("cache/*/manifest.json")}


def test_its_numbers_are_the_same(written, tmp_path):
    assert main(["report", "--results", str(written / "run"), "--out", str(tmp_path)]) == 0
    earlier = sorted((written / "before/figures").glob("*.csv"))
    assert {"table3", "table7", "controls", "difftag_systems"} <= {path.stem for path in earlier}
    for path in earlier:
        before = pd.read_csv(path).replace(RENAMED)
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "figures" / path.name)[before.columns], before)


def test_its_models_correct_text(written):
    experiment = Experiment(written / "mine.toml", written / "run")
    for system in ("base", "ce", "gentle", "dm", "ce+tags", "smt"):
        (found,) = locate([written / "run"], system)
        assert found.indexed.folders == tuple(
            str(each.folder) for each in experiment.builder(system).models(1)
        )
        assert correct("She go home.\n\n", written / "run", method=system, beam=2).endswith("\n\n")


def test_nothing_is_trained_again_and_nothing_is_set_aside(written, tmp_path):
    run = shutil.copytree(written / "run", tmp_path / "run")
    before, numbers = made(run), Results.load(run)
    assert main(["train", "--profile", str(written / "mine.toml"), "--out", str(run)]) == 0
    assert made(run) == before and not (run / "earlier-results").exists()
    assert json.loads((run / "results/results.json").read_text())["format"] == 2
    after = Results.load(run)
    for record in after.runs.values():  # a record now also names the options that have come since
        model = record.settings.get("model", {})
        assert not any([model.pop(key, "") for key in ("prefix", "template", "lora_rank")])  # noqa: C419
    assert all(getattr(after, part) == getattr(numbers, part) for part in ("scores", "runs", "tag_measures"))
