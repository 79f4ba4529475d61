"""The notebook that adds a method, and its two files under `gec-eb reproduce`."""

import subprocess
import sys

import pandas as pd
import pytest

from gec_eb_lib.results import Results
from gec_eb_lib.runtime.files import shipped


def python(module, *arguments, cwd):
    command = [sys.executable, "-m", module, *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def measured_systems(folder):
    return list(pd.read_csv(folder / "table3.csv").query("origin == 'measured'").system)


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("new_method")
    parameters = ["-p", "profile", "smoke", "-p", "out", "my run"]
    python("papermill", shipped("notebooks", "new_method.ipynb"), "done.ipynb", *parameters, cwd=folder)
    return folder / "my run"


@pytest.mark.slow
def test_the_new_method_changes_inputs_and_gets_a_row_in_table_3(out):
    assert measured_systems(out / "new_method") == ["Base", "CE", "Read source"]
    histories = Results.load(out / "results").histories
    ce, new = (pd.DataFrame(histories[system, 1].logs["updates"]) for system in ("ce", "read-source"))
    assert list(new.tokens) == list(ce.tokens) and list(new.loss) != list(ce.loss)
    assert new.changed.sum() > ce.changed.sum() == 0


@pytest.mark.slow
def test_reproduce_trains_it_for_another_seed(out, tmp_path):
    options = ["--out", out, "--methods", "read-source", "--seeds", 2]
    python(
        "gec_eb_lib", "reproduce", "--profile", out / "new_method" / "profile.toml", *options, cwd=tmp_path
    )
    assert "Read source" in measured_systems(out / "figures")
    assert ("sample.test", "read-source", 2) in Results.load(out / "results").scores
