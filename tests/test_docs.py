"""What the README and the manual show must work."""

import ast
import csv
import inspect
import os
import pkgutil
import re
import shlex
import subprocess
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pytest
import tomli

from gec_eb_lib.cli.main import _parser
from gec_eb_lib.profiles import load_profile
from gec_eb_lib.runtime.files import shipped

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
LAUNCHER_S_OWN = ("test", "lab", "papermill", "bench", "--set-up")


def blocks(text, *languages):
    return [code for language, code in FENCE.findall(text) if language in languages]


def commands(text):
    """The arguments of each `gec-eb` or `./run` in a shell block. Of a synopsis, each option's first form."""
    for line in "".join(blocks(text, "", "sh", "bash", "console")).replace("\\\n", " ").splitlines():
        if found := re.search(r"(?:^|\s)(?:gec-eb|\./run|-m gec_eb_lib)(?= |$)(.*?)(?: [|<>]|$)", line):
            words = shlex.split(re.sub(r"\|[^\s\]]+|[\[\]]", "", found[1]), comments=True)
            if words and words[0] not in LAUNCHER_S_OWN:
                yield words


def each(find):
    found = [(page, item) for page in PAGES for item in find(page.read_text("utf-8"))]
    assert found
    return pytest.mark.parametrize(("page", "item"), found, ids=[page.stem for page, _ in found])


@each(commands)
def test_a_command_parses(page, item):
    args = _parser().parse_args(item)
    profile = getattr(args, "profile", "")
    assert args.run and (not profile or "." in profile or profile.isupper() or load_profile(profile).name)


@each(lambda text: blocks(text, "toml"))
@pytest.mark.filterwarnings("ignore::gec_eb_lib.errors.GecWarning")
def test_a_profile_loads(page, item, tmp_path):
    for name in re.findall(r'"([\w-]+\.(?:csv|tsv|jsonl|m2|src|ref\d))"', item):
        (tmp_path / name).touch()
    parent = "" if "extends" in tomli.loads(item) else 'extends = "smoke"\n'
    (tmp_path / "shown.toml").write_text(parent + item, encoding="utf-8")
    profile = load_profile(tmp_path / "shown.toml")
    assert all(profile.spec(name).files for name in profile.used_corpora)


@each(lambda text: blocks(text, "python"))
def test_python_imports_names_that_exist(page, item):
    for node in ast.walk(ast.parse(item)):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("gec_eb_lib"):
            exec(ast.unparse(node), {})


def parameters(function):
    listed = inspect.signature(function).parameters.values()
    return [(each.name, each.kind, each.default) for each in listed if each.name != "self"]


def test_the_api_page_lists_names_that_exist_with_their_signatures():
    rows = re.findall(r"^\| `(gec_eb_lib[\w.]*)` \|(.*)", (ROOT / "docs/library.md").read_text("utf-8"), re.M)
    assert rows
    for module, listed in rows:
        for name, shown in re.findall(r"`([\w.]+)(\(.*?\))?`", listed):
            found = pkgutil.resolve_name(f"{module}.{name}")
            assert not shown or parameters(eval(f"lambda {shown[1:-1]}: None")) == parameters(found), name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_resolve(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", page.read_text("utf-8")))
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', prose):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], (
                link
            )


@pytest.fixture
def spreadsheet(tmp_path):
    """The sample as someone would have typed it, and as Excel saves it."""
    lines = shipped("data", "sample", "train-1.tsv").read_text("utf-8").splitlines()[:300]
    rows = [re.sub(r" (?=[,.?!]|n't|'\w)", "", line).split("\t")[:2] for line in lines]
    with (tmp_path / "pairs.csv").open("w", encoding="utf-8-sig", newline="") as stream:
        csv.writer(stream).writerows([("source", "target"), *rows])
    return tmp_path


def python(*words, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "GEC_EB_RUNS"}
    done = subprocess.run([sys.executable, *words], cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def assert_table_of_own_data(figures):
    frame = pd.read_csv(figures / "table3.csv").query("origin == 'measured'")
    assert frame.vs_ce_p.notna().sum() >= 2 and frame.vs_da_p.notna().any()
    latex = (figures / "table3.tex").read_text("utf-8")
    assert "pairs.csv, test part" in latex and "splitting off" in latex and "Sample" not in latex


@pytest.mark.slow
def test_the_readme_leads_from_a_spreadsheet_to_a_table_and_corrected_text(spreadsheet):
    section = (ROOT / "README.md").read_text("utf-8").split("## From a spreadsheet")[1].split("\n## ")[0]
    (spreadsheet / "essay.txt").write_text("She go home.\n\nIt are late.\n")
    first, *others = commands(section)
    python("-m", "gec_eb_lib", *first, cwd=spreadsheet)
    profile = spreadsheet / "work" / "mine.toml"
    profile.write_text(profile.read_text("utf-8").replace('extends = "demo"', 'extends = "smoke"'), "utf-8")
    *_, corrected = [python("-m", "gec_eb_lib", *words, cwd=spreadsheet) for words in others]
    assert corrected.stdout.count("\n") == 3 and "using dm" in corrected.stderr
    assert_table_of_own_data((spreadsheet / re.search(r"`(\S+\.tex)`", section)[1]).parent)


@pytest.mark.slow
def test_the_api_page_s_example_runs(spreadsheet):
    (example,) = blocks((ROOT / "docs" / "library.md").read_text("utf-8"), "python")
    python("-c", example, cwd=spreadsheet)
    assert_table_of_own_data(spreadsheet / "runs" / "mine" / "figures")


@pytest.mark.slow
def test_the_own_data_notebook_needs_only_parameters(spreadsheet):
    typed = ["-p", "profile", "smoke", "-p", "train", "pairs.csv", "-p", "raw", "true"]
    python("-m", "papermill", shipped("notebooks", "own_data.ipynb"), "done.ipynb", *typed, cwd=spreadsheet)
    assert_table_of_own_data(spreadsheet / "runs" / "own_data" / "figures")
    cells = {cell.id: cell for cell in nbformat.read(spreadsheet / "done.ipynb", 4).cells}
    assert "Corrected" in str(cells["correct"].outputs) and "dev part" in str(cells["split"].outputs)
