import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from gec_eb_lib.cli.main import main
from gec_eb_lib.errors import GecWarning
from gec_eb_lib.report import write
from gec_eb_lib.report.score_rows import measured_rows
from gec_eb_lib.results import Results
from gec_eb_lib.runtime.files import shipped

REPORT_WITHOUT_TORCH = """
import sys
from gec_eb_lib.cli.main import main
code = main(sys.argv[1:])
assert not {"torch", "spacy", "matplotlib.pyplot"} & set(sys.modules)
sys.exit(code)
"""


def test_report_redraws_a_run_folder_without_torch(full, tmp_path):
    full.save(tmp_path / "run/results")
    arguments = ["report", "--results", tmp_path / "run", "--out", tmp_path / "paper"]
    done = subprocess.run(
        [sys.executable, "-c", REPORT_WITHOUT_TORCH, *arguments], capture_output=True, text=True
    )
    assert done.returncode == 0 and "skipped" not in done.stderr, done.stderr
    names = ("table3", "claims", "table13", "table2", "table5", "table7", "table8", "controls")
    tables = [f"{name}.{suffix}" for name in names for suffix in ("csv", "md", "tex")]
    names = ("figure2", "figure3", "learning_curves", "precision_recall", "exposure_by_distance")
    figures = [f"{name}.{suffix}" for name in names for suffix in ("pdf", "png", "svg")] + ["report.html"]
    heading, *paths = done.stdout.splitlines()
    assert heading == f"Profile: made-up. {full.notice}"
    assert sorted(paths) == sorted(str(tmp_path / "paper/figures" / name) for name in tables + figures)
    assert {path.name for path in (tmp_path / "paper/figures").glob("[!.]*")} == {*tables, *figures}

    page = BeautifulSoup((tmp_path / "paper/figures/report.html").read_bytes(), "html.parser")
    assert [image["src"][:19] for image in page("img")] == ["data:image/svg+xml;"] * 5
    assert not page("script") and all(tag["href"].startswith(("#", "data:")) for tag in page(href=True))
    assert [link["href"][1:] for link in page.nav("a")] == [section["id"] for section in page("section")]
    assert len(page("section")) == 13 and "DM ensemble" in page.text


def test_results_beside_the_first_add_only_the_parts_that_it_lacks(full, tmp_path, monkeypatch):
    monkeypatch.setattr(write, "PARTS", {name: write.PARTS[name] for name in ("table5", "table7", "table8")})
    first = replace(full, profile="first", win_ratios=[], histories={})
    with pytest.warns(GecWarning, match="skipped table8") as caught:
        write.write_report(first, tmp_path, [first, replace(full, profile="third", histories={})])
    assert len(caught) == 1
    assert "Profile: first" in (tmp_path / "table5.md").read_text("utf-8")
    assert "Profile: third" in (tmp_path / "table7.md").read_text("utf-8")


@pytest.mark.filterwarnings("ignore:skipped")
def test_the_committed_tables_are_those_of_the_committed_numbers(tmp_path):
    assert main(["report", "--out", str(tmp_path)]) == 0
    committed = Path(__file__).parents[2] / "figures"
    assert {path.name for path in (tmp_path / "figures").iterdir()} == {
        path.name for path in committed.iterdir()
    }
    for table in (*committed.glob("*.md"), *committed.glob("*.tex")):
        assert (tmp_path / "figures" / table.name).read_bytes() == table.read_bytes()


def test_the_manual_s_ukrainian_scores_are_those_of_the_committed_numbers():
    page = (shipped("data").parent / "docs" / "languages.md").read_text("utf-8")
    rows = measured_rows(Results.load(shipped("data", "results", "ukrainian")), "ua-short.test")
    assert len(rows) == 9
    for system, row in rows.items():
        label = "before fine-tuning" if system == "base" else row["system"]
        assert f"| {label} | {row['precision']:.1f} | {row['recall']:.1f} | {row['f']:.1f} " in page
