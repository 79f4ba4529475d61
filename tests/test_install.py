"""The package as others get it: from a wheel and from a git URL, in a Python 3.11 venv outside the checkout.

The venv has neither fairseq nor the spaCy model. Its dependencies are large, so it is kept in the user's
cache, under a name that changes with them; the package itself is installed afresh for each test.
"""

import hashlib
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import tomli

from gec_eb_lib.runtime.files import user_cache

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
CACHE = user_cache()  # taken before the tests are given a private one
TORCH = "torch==2.13.0"  # newer than environment.yml's, and fixed so that one download lasts


def call(*command, cwd, **variables):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    words = list(map(str, command))
    done = subprocess.run(words, cwd=cwd, env=inherited | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def venv():
    python = shutil.which("python3.11")
    if not python or subprocess.run([python, "-V"], capture_output=True).returncode:
        pytest.skip("needs python3.11")
    needs = tomli.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    folder = CACHE / f"test-venv-{hashlib.sha256(str([TORCH, needs]).encode()).hexdigest()[:8]}"
    if not (folder / "bin" / "pip").exists():
        call(python, "-m", "venv", folder, cwd=ROOT)
    return folder / "bin"


@pytest.mark.parametrize(("source", "methods"), [("wheel", "ce,da,dm"), ("git", "da")])
def test_an_installed_package_reproduces_and_says_what_it_lacks(venv, tmp_path, source, methods):
    if source == "wheel":
        call(venv / "pip", "wheel", "--no-deps", ROOT, cwd=tmp_path)
        (package,) = tmp_path.glob("*.whl")
    elif (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("needs a git checkout")
    call(venv / "pip", "uninstall", "--yes", "gec-eb", cwd=tmp_path)
    call(venv / "pip", "install", "--no-compile", TORCH, package, cwd=tmp_path)

    # A kernel that the user has installed must not be the one that runs the notebooks.
    decoy = tmp_path / "jupyter" / "kernels" / "python3"
    decoy.mkdir(parents=True)
    (decoy / "kernel.json").write_text(
        json.dumps({"argv": ["false"], "display_name": "", "language": "python"})
    )
    options = ["--profile", "smoke", "--methods", methods]
    done = call(venv / "gec-eb", "reproduce", *options, cwd=tmp_path, JUPYTER_PATH=str(tmp_path / "jupyter"))
    for advice in ("fairseq is not installed", "micromamba", "plain edit distance", "spacy download"):
        assert advice in done.stderr
    run = tmp_path / "runs" / "smoke"
    record = json.loads((run / "results" / "results.json").read_text("utf-8"))["record"]
    assert record["versions"]["python"].startswith("3.11") and "fairseq" not in record["versions"]
    assert record["settings"]["augmentation"]["alignment"] == "plain"
    assert "\\toprule" in (run / "figures" / "table3.tex").read_text("utf-8")

    corrected = call(venv / "gec-eb", "correct", "--model", run, "--beam", 1, lines(tmp_path), cwd=tmp_path)
    assert len(corrected.stdout.splitlines()) == 2
    call(venv / "gec-eb", "report", "--out", "report", cwd=tmp_path)
    assert "CoNLL-2014" in (tmp_path / "report" / "figures" / "table3.md").read_text("utf-8")
    call(venv / "gec-eb", "init", "work", cwd=tmp_path)
    assert (tmp_path / "work" / "notebooks" / "01_data.ipynb").is_file()


def lines(folder):
    (folder / "text.txt").write_text("She go home.\nIt are late.\n")
    return folder / "text.txt"
