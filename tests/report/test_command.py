import subprocess
import sys
from pathlib import Path

from gec_eb_lib.cli.main import main

REPORT_WITHOUT_TORCH = """
import sys
from gec_eb_lib.cli.main import main
code = main(sys.argv[1:])
assert not {"torch", "spacy", "matplotlib.pyplot"} & set(sys.modules)
sys.exit(code)
"""


def test_report_redraws_a_run_folder_without_torch(results, tmp_path):
    results.save(tmp_path / "run/results")
    arguments = ["report", "--results", tmp_path / "run", "--out", tmp_path / "paper"]
    done = subprocess.run(
        [sys.executable, "-c", REPORT_WITHOUT_TORCH, *arguments], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    tables = [f"table{n}.{suffix}" for n in (3, 5, 7) for suffix in ("csv", "md", "tex")]
    names = ("figure2", "figure3", "learning_curves")
    figures = [f"{name}.{suffix}" for name in names for suffix in ("pdf", "png", "svg")]
    heading, *paths = done.stdout.splitlines()
    assert heading == f"Profile: made-up. {results.notice}"
    assert paths == [str(tmp_path / "paper/figures" / name) for name in tables + figures]
    assert {path.name for path in (tmp_path / "paper/figures").iterdir()} == {*tables, *figures}


def test_the_committed_tables_are_those_of_the_committed_numbers(tmp_path):
    assert main(["report", "--out", str(tmp_path)]) == 0
    committed = Path(__file__).parents[2] / "figures"
    assert {path.name for path in (tmp_path / "figures").iterdir()} == {
        path.name for path in committed.iterdir()
    }
    for table in (*committed.glob("*.md"), *committed.glob("*.tex")):
        assert (tmp_path / "figures" / table.name).read_bytes() == table.read_bytes()
