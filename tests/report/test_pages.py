"""The exhibits go, unedited, into a paper of ACL's size and onto Beamer slides."""

import re
import shutil
import subprocess
from dataclasses import replace

import pytest

from gec_eb_lib.report import macros, write_report
from gec_eb_lib.results import Results
from gec_eb_lib.results.records import Record
from gec_eb_lib.systems import System

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:skipped"),
    pytest.mark.skipif(
        not all(map(shutil.which, ("pdflatex", "pdftotext"))), reason="needs LaTeX and poppler"
    ),
]
CORE = ("table3", "table5", "table7", "figure2", "figure3")
ACL = r"""\documentclass[11pt,a4paper,twocolumn]{article}
\usepackage[margin=2.5cm]{geometry}\setlength{\columnsep}{0.6cm}
\usepackage{times,booktabs,graphicx}"""
BEAMER = r"\documentclass{beamer}\usepackage{booktabs}"


def compiled(folder, preamble, body):
    """The text of each page."""
    (folder / "main.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "main.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert not re.findall(r"Overfull.*|.*too large.*", done.stdout)
    return subprocess.check_output(["pdftotext", "main.pdf", "-"], cwd=folder, text=True).split("\f")[:-1]


@pytest.fixture(params=["laptop", "laptop-short", "ukrainian", "study-rates", "sample", "own"])
def run(request, make_results):
    if request.param == "sample":
        return make_results(seeds=(1,), tests=[("sample.test", "Sample test", "m2")])
    if request.param == "own":
        made = make_results(
            systems=("ce", "da", "dm", "mine"), tests=[("x.test", "my_essays & notes.csv", "m2")]
        )
        named = {"mine": System("mine", label="Ours, with 50% of the data")}
        return replace(made, record=Record(settings={"corpora": [{"name": "x.test"}]}), systems=named)
    return Results.load(request.param)


def core_in(folder):
    """The tuning grid has no win ratios, and so no Table 7."""
    present = [name for name in CORE if (folder / f"{name}.tex").is_file()]
    assert set(CORE) - set(present) <= {"table7"}
    return present


def test_the_core_takes_at_most_three_pages_and_every_exhibit_fits_one(run, tmp_path):
    paths = write_report(run, tmp_path / "figures")
    core = core_in(tmp_path / "figures")
    pages = compiled(tmp_path, ACL, "Text." + "".join(rf"\input{{figures/{name}}}" for name in core))
    captions = re.findall(r"(Table|Figure) (\d):", " ".join(pages))
    assert len(pages) <= 3 and len(captions) == len(core)
    shutil.copy(tmp_path / "main.pdf", tmp_path / "core.pdf")
    rest = [path.stem for path in paths if path.suffix == ".tex" and path.stem not in (*CORE, "numbers")]
    compiled(tmp_path, ACL, "".join(rf"\input{{figures/{name}}}\clearpage " for name in rest))


def test_each_of_the_core_takes_one_slide(run, tmp_path):
    if subprocess.run(["kpsewhich", "beamer.cls", "pgf.sty"], capture_output=True).returncode:
        pytest.skip("needs Beamer")
    write_report(run, tmp_path / "figures", style="slide")
    core = core_in(tmp_path / "figures")
    frames = "".join(rf"\begin{{frame}}{{Results}}\input{{figures/{name}}}\end{{frame}}" for name in core)
    assert len(compiled(tmp_path, BEAMER, frames)) == len(core)


def test_macros_give_the_numbers_of_the_table_and_refuse_others(tmp_path):
    (tmp_path / "numbers.tex").write_text(macros(Results.load("laptop")))
    words = r"\gecscore{conll14}{dm} is $\gecdiff{conll14}{dm}{ce}$ \gecinterval{bea.dev}{re-dp}{ce}"
    (page,) = compiled(tmp_path, ACL + r"\input{numbers}", words)
    assert re.match(r"54\.2 is −1\.06 \[−\d\.\d\d, \+\d\.\d\d\]", page)
    with pytest.raises(AssertionError, match="no number score/conll14/mine"):
        compiled(tmp_path, ACL + r"\input{numbers}", r"\gecscore{conll14}{mine}")
