import re
import subprocess
import sys
from dataclasses import replace
from itertools import product
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from gec_eb_lib.cli.main import main
from gec_eb_lib.errors import GecWarning
from gec_eb_lib.report import exhibits, write
from gec_eb_lib.report.exhibits import CAO_FIGURES, CAO_TABLES
from gec_eb_lib.report.score_rows import measured_rows
from gec_eb_lib.results import Results
from gec_eb_lib.runtime.files import shipped
from gec_eb_lib.runtime.ownership import is_ours

FIGURES = Path(__file__).parents[2] / "figures"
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
    tables = product(
        CAO_TABLES.keys() - {"table3_variants", "decomposition", "replicates_needed"}, ("csv", "md", "tex")
    )
    figures = product(CAO_FIGURES, ("csv", "md", "tex", "pdf", "png", "svg"))
    expected = {*map(".".join, [*tables, *figures]), "numbers.tex", "report.html"}
    heading, *paths = done.stdout.splitlines()
    assert heading == f"Profile: made-up. {full.notice}"
    assert sorted(paths) == sorted(str(tmp_path / "paper/figures" / name) for name in expected)
    assert {path.name for path in (tmp_path / "paper/figures").glob("[!.]*")} == expected

    page = BeautifulSoup((tmp_path / "paper/figures/report.html").read_bytes(), "html.parser")
    assert [image["src"][:19] for image in page("img")] == ["data:image/svg+xml;"] * len(CAO_FIGURES)
    assert all(" goes from " in image["alt"] for image in page("img"))
    assert not page("script") and all(tag["href"].startswith("data:") for tag in page(href=True))
    assert "DM ensemble" in page.text


def test_the_page_opens_with_the_finding_and_folds_all_but_two_tables_away():
    page = BeautifulSoup((FIGURES / "report.html").read_bytes(), "html.parser")
    assert page.p.text.startswith("On CoNLL-2014, DM scores 51.6 F0.5, which is not clearly different")
    assert "The paper reports +1.4." in page.p.text and "data augmentation" in page.dl.text
    in_view = [table for table in page("table") if not table.find_parent("details")]
    assert [table.select("thead tr")[-1].th.text for table in in_view] == ["System", "Claim"]
    check = page.find("td", string="DM − CE, CoNLL-2014").parent
    assert [cell.text for cell in check("td")][1:3] == ["+0.92", "inconclusive"]


def test_results_beside_the_first_add_only_the_parts_that_it_lacks(full, tmp_path, monkeypatch):
    monkeypatch.setattr(exhibits, "CAO_FIGURES", {})
    monkeypatch.setattr(exhibits, "CAO_TABLES", {n: CAO_TABLES[n] for n in ("table5", "table7", "table8")})
    first = replace(full, profile="first", win_ratios=[], histories={})
    with pytest.warns(GecWarning, match="skipped table8") as caught:
        write.write_report(first, tmp_path, [first, replace(full, profile="third", histories={})])
    assert len(caught) == 1
    assert "Profile: first" in (tmp_path / "table5.md").read_text("utf-8")
    assert "Profile: third" in (tmp_path / "table7.md").read_text("utf-8")


@pytest.mark.filterwarnings("ignore:skipped")
@pytest.mark.parametrize(
    ("options", "profiles"),
    [
        ([], {"table3": "replication", "table2": "laptop", "table13": "laptop"}),
        (["--systems", "dm,ce"], {"table3": "replication", "table2": "replication", "table13": "laptop"}),
        (["--systems", "ce,ce-long"], {"table3": "laptop", "table13": "laptop"}),
        (["--tests", "conll14"], {"table3": "replication", "table2": "laptop"}),
    ],
)
def test_each_of_our_exhibits_is_of_the_first_run_that_has_what_it_shows(
    options, profiles, tmp_path, monkeypatch
):
    monkeypatch.setattr(exhibits, "CAO_FIGURES", {})
    monkeypatch.setattr(exhibits, "CAO_TABLES", {n: CAO_TABLES[n] for n in ("table2", "table3", "table13")})
    assert main(["report", "--out", str(tmp_path), "--label", "ce=Plain", *options]) == 0
    texts = {path.stem: path.read_text("utf-8") for path in (tmp_path / "figures").glob("table*.md")}
    assert {name: re.search(r"Profile: (\w+)", text)[1] for name, text in texts.items()} == profiles
    for text in (texts[name] for name in texts.keys() - {"table2"}):
        assert "| Plain " in text and ("| SS " in text) == ("--systems" not in options)


@pytest.mark.filterwarnings("ignore:skipped")
def test_the_committed_tables_are_those_of_the_committed_numbers(tmp_path):
    assert main(["report", "--out", str(tmp_path)]) == 0
    assert {path.name for path in (tmp_path / "figures").glob("[!.]*")} == {
        path.name for path in FIGURES.glob("[!.]*")
    }
    assert all(map(is_ours, FIGURES.glob("[!.]*")))
    for table in (*FIGURES.glob("*.md"), *FIGURES.glob("*.tex")):
        assert (tmp_path / "figures" / table.name).read_bytes() == table.read_bytes()


def test_the_manual_s_ukrainian_scores_are_those_of_the_committed_numbers():
    page = (shipped("data").parent / "docs" / "languages.md").read_text("utf-8")
    rows = measured_rows(Results.load(shipped("data", "results", "ukrainian")), "ua-short.test")
    assert len(rows) == 9
    for system, row in rows.items():
        label = "before fine-tuning" if system == "base" else row["system"]
        assert f"| {label} | {row['precision']:.1f} | {row['recall']:.1f} | {row['f']:.1f} " in page
