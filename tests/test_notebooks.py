"""Runs every notebook once under the smoke profile, and checks what it saved."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import nbformat
import pandas as pd
import papermill
import pytest
from bs4 import BeautifulSoup
from rapidfuzz.distance import Levenshtein

from docs import execute_notebooks
from gec_eb_lib import scoring
from gec_eb_lib.correcting.locating import locate
from gec_eb_lib.errors import GecError
from gec_eb_lib.experiment import Experiment
from gec_eb_lib.notebook.opening import announce, open_results
from gec_eb_lib.profiles.profile import available
from gec_eb_lib.report import table3
from gec_eb_lib.results import Results
from gec_eb_lib.runtime.files import shipped
from gec_eb_lib.text.alignment import has_spacy_model

ROOT = Path(__file__).parents[1]
OTHERS_OF_RESULTS = [
    "06_table5",
    "07_table7",
    "08_figure2",
    "09_figure3",
    "10_claims",
    "14_difftag_results",
    "best_recipe",
    "controls",
    "explore",
]
NOTEBOOKS = sorted(shipped("notebooks").glob("*.ipynb"))
NUMBERED = {path.stem for path in NOTEBOOKS if path.stem[0].isdigit()} - {"00_start"}
SYSTEMS = {"Base": ("base", 0), "CE": ("ce", 1), "DA": ("da", 1), "DM": ("dm", 1)}


@dataclass(frozen=True)
class Run:
    out: Path
    stdout: str


def python(module, *arguments, cwd, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    command = [sys.executable, "-m", module, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)


def alone(name, runs, **parameters):
    """As in JupyterLab: in the notebooks' folder, with the default run folder under GEC_EB_RUNS."""
    copy = runs.parent / f"{name}.ipynb"
    typed = [word for item in {"profile": "smoke", **parameters}.items() for word in ("-p", *item)]
    done = python("papermill", f"{name}.ipynb", copy, *typed, cwd=shipped("notebooks"), GEC_EB_RUNS=runs)
    return done, copy


def shown(notebook, cell_id):
    """A cell's output as text and HTML."""
    (cell,) = (cell for cell in nbformat.read(notebook, 4).cells if cell.id == cell_id)
    return "".join(out.get("text") or out.get("data", {}).get("text/html", "") for out in cell.outputs)


def measured(out, name):
    return pd.read_csv(out / "figures" / f"{name}.csv").query("origin == 'measured'")


def made(out):
    return {path.parent.name: path.stat().st_mtime_ns for path in out.glob("cache/*/manifest.json")}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reproduce")
    done = python("gec_eb_lib", "reproduce", "--profile", "smoke", "--out", "my run", cwd=folder)
    assert done.returncode == 0, done.stderr
    return Run(folder / "my run", done.stdout)


@pytest.fixture(scope="module")
def experiment(run):
    return Experiment("smoke", run.out)


@pytest.fixture
def runs(run, tmp_path):
    """A copy of the finished run, for a test to add to."""
    return shutil.copytree(run.out, tmp_path / "runs" / "smoke").parent


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_executed_short_celled_and_checks_its_parameters_first(path):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    assert notebook.metadata.kernelspec.name == "python3"
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert execute_notebooks.is_in_step(notebook), "run python docs/execute_notebooks.py"
    assert all(cell.execution_count for cell in cells) and sum(bool(cell.outputs) for cell in cells) > 1
    outputs = json.dumps([cell.outputs for cell in cells])
    assert not re.search(
        r'widget-view|"error"|[ "\'](/home|/tmp|/root|/Users|' + str(ROOT.parent) + ")/", outputs
    )
    assert path.stat().st_size < 700_000
    cells = [cell for cell in cells if cell.id != "published"]
    assert max(len(cell.source.splitlines()) for cell in cells) < 15
    assert [cell for cell in cells if "parameters" in cell.metadata.get("tags", [])] == cells[:1]
    defaults = {line.targets[0].id: ast.literal_eval(line.value) for line in ast.parse(cells[0].source).body}
    assert list(papermill.inspect_notebook(path)) == list(defaults)
    assert (defaults.get("profile", "demo"), defaults.get("out", "")) == ("demo", "")
    assert f'"{" ".join(defaults)}"' in cells[1].source and "check_notebook_parameters(" in cells[1].source
    for link in re.findall(
        r"\]\((?!https?:)([^)#]+)",
        " ".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown"),
    ):
        assert (path.parent / link).exists(), link


@pytest.mark.parametrize(("name", "cell_id"), [("00_start", "table3"), ("05_table3", "table")])
def test_the_saved_table_is_that_of_the_published_numbers(name, cell_id):
    assert (
        shown(shipped("notebooks", f"{name}.ipynb"), cell_id)
        == table3(Results.load("replication"))._repr_html_()
    )


@pytest.mark.parametrize(
    "name",
    [
        "00_start",
        "05_table3",
        "evaluate",
        *(pytest.param(name, marks=pytest.mark.slow) for name in OTHERS_OF_RESULTS),
    ],
)
def test_a_notebook_of_saved_results_needs_no_torch_and_trains_nothing(name, tmp_path):
    if name == "evaluate" and not has_spacy_model():
        pytest.skip("needs the spaCy model en_core_web_sm")
    (tmp_path / "blocked").mkdir()
    if name != "08_figure2":  # whose first step shows the scorer's own class
        (tmp_path / "blocked/torch.py").write_text("raise ImportError('no torch here')")
    path = os.pathsep.join([str(tmp_path / "blocked"), str(ROOT)])
    done = python(
        "papermill", shipped("notebooks", f"{name}.ipynb"), "done.ipynb", cwd=tmp_path, PYTHONPATH=path
    )
    assert done.returncode == 0, done.stderr
    assert not list(tmp_path.glob("runs/*/cache"))


@pytest.mark.slow
def test_the_formulas_worked_by_hand_agree_with_the_library(runs):
    done, copy = alone("04_fine_tuning", runs, method="ce")
    assert done.returncode == 0, done.stderr
    for cell_id, n_rows in {"sums": 3, "cosines": 5, "step": 5}.items():
        rows = BeautifulSoup(shown(copy, cell_id), "html.parser").select("tbody tr")
        by_hand, library = zip(*([float(cell.text) for cell in row("td")] for row in rows), strict=True)
        assert len(rows) == n_rows and by_hand == pytest.approx(library, abs=2e-3)


def test_a_long_training_is_announced_with_the_way_around_it(tmp_path, capsys):
    announce(Experiment("smoke", tmp_path, settings="base.epochs=100000"))
    assert re.search(r'takes roughly \d+ (h|days).* results = "replication"', capsys.readouterr().out)
    announce(Experiment("smoke", tmp_path))
    assert "takes" not in capsys.readouterr().out


def test_saved_results_and_a_profile_are_not_both_taken():
    with pytest.raises(GecError, match="`profile` would do nothing"):
        open_results("laptop", "smoke", "")


def test_the_command_ends_with_table3_its_notice_and_the_folders(run, experiment):
    words = " ".join(run.stdout.split())
    assert words.startswith("Table 3.") and experiment.profile.notice in words
    assert all(f" {system} " in words for system in SYSTEMS)
    assert str(Path("my run", "figures")) in words


def test_every_notebook_leaves_an_executed_copy(run):
    copies = sorted((run.out / "notebooks").glob("*.ipynb"))
    tuned = {f"04_fine_tuning-{method}-seed1" for method in ("ce", "da", "dm")}
    assert {copy.stem for copy in copies} == NUMBERED - {"04_fine_tuning"} | tuned
    for copy in copies:
        cells = [cell for cell in nbformat.read(copy, 4).cells if cell.cell_type == "code"]
        assert all(cell.execution_count for cell in cells), copy
        # The first three are the parameters, those injected, and their check.
        assert all(cell.outputs for cell in cells[3:]), copy
        assert not any("worked-example" in cell.metadata.tags for cell in cells)


@pytest.mark.parametrize("name", ["table3", "table5", "table7"])
def test_tables_are_tidy_and_keep_reported_numbers_apart(run, experiment, name):
    frame = pd.read_csv(run.out / "figures" / f"{name}.csv")
    assert set(frame.origin) == {"measured", "reported"}
    assert set(measured(run.out, name).seeds) == {1} and set(frame.profile) == {"smoke"}
    for suffix in ("md", "tex"):
        assert experiment.profile.notice in (run.out / "figures" / f"{name}.{suffix}").read_text("utf-8")


@pytest.mark.parametrize("name", ["figure2", "figure3"])
def test_figures_are_saved_in_every_format_and_shown(run, name):
    for suffix, opening in {"pdf": b"%PDF", "png": b"\x89PNG", "svg": b"<?xml"}.items():
        assert (run.out / "figures" / f"{name}.{suffix}").read_bytes().startswith(opening)
    (copy,) = (run.out / "notebooks").glob(f"*_{name}.ipynb")
    assert '"image/png"' in copy.read_text("utf-8")


@pytest.mark.filterwarnings("ignore:.*little in common")  # true of so tiny a model
def test_table3_agrees_with_scoring_the_outputs_directly(run, experiment):
    table = measured(run.out, "table3").set_index("system")
    assert list(table.index) == list(SYSTEMS)
    for label, model in SYSTEMS.items():
        direct = scoring.score(
            "m2", experiment.outputs("sample.test", *model), experiment.corpus("sample.test")
        )
        for quantity in ("precision", "recall", "f"):
            assert table.loc[label, quantity] == pytest.approx(100 * direct.summary()[quantity], abs=1e-4)


def test_table5_agrees_with_counting_the_edits_directly(run, experiment):
    table = measured(run.out, "table5").set_index("system")
    examples = experiment.examples(experiment.profile.finetune)
    rows = {"Train": [e.source for e in examples], "BS-5": [row[4] for row in experiment.candidates()]}
    for label, texts in rows.items():
        pairs = [(text, e.target) for text, e in zip(texts, examples, strict=True) if text != e.target]
        n_edits = sum(Levenshtein.distance(text.split(), target.split()) for text, target in pairs)
        assert table.loc[label, "erroneous_percent"] == pytest.approx(100 * len(pairs) / 60, abs=1e-3)
        assert table.loc[label, "edits_per_erroneous"] == pytest.approx(n_edits / len(pairs), abs=1e-3)


def test_table7_counts_every_gold_token(run, experiment):
    table = measured(run.out, "table7").query("scope == 'all'")
    assert set(zip(table.system, table.against, strict=True)) == {("DA", "CE"), ("DM", "CE"), ("DA", "DM")}
    encode = experiment.model().vocabulary.encode
    assert set(table.n_tokens) == {sum(len(encode(e.target)) for e in experiment.corpus("sample.test"))}


def test_the_augmentation_shows_the_gold_input_one_step_behind_its_labels(run):
    page = BeautifulSoup(shown(run.out / "notebooks" / "03_augmentation.ipynb", "inputs"), "html.parser")
    labels, gold, *candidates = [[cell.text for cell in row("td")] for row in page("tr")]
    assert gold == ["[start]", *labels[:-1]]
    assert [len(row) for row in candidates] == [len(labels)] * 5


def test_every_run_stores_what_the_controls_need(run):
    results = Results.load(run.out).of_paper("cao")
    runs = {("sample.test", *model) for model in SYSTEMS.values()}
    assert set(results.sweeps) == set(results.exposure) == runs
    assert set(results.runs) == {key[1:] for key in results.dev_sweeps} == set(SYSTEMS.values())


def test_the_controls_notebook_needs_no_more_work_than_that(runs):
    before = made(runs / "smoke")
    done, _ = alone("controls", runs)
    assert done.returncode == 0, done.stderr
    assert made(runs / "smoke") == before
    controls, table3 = (measured(runs / "smoke", name) for name in ("controls", "table3"))
    assert list(controls.f) == list(table3.f) and controls.best_f.notna().all()
    assert all(
        (runs / "smoke/figures" / f"{n}.pdf").is_file() for n in ("precision_recall", "exposure_by_distance")
    )


def test_examples_stay_in_the_run_folder(run):
    assert "dm recovers" in shown(run.out / "notebooks" / "11_examples.ipynb", "counts")
    assert [path.parent for path in run.out.rglob("examples.*")] == [run.out]


def test_every_system_of_the_second_paper_has_its_rows(run, experiment):
    systems = available(experiment.profile.difftag.systems)
    assert {key[1] for key in Results.load(run.out).tag_measures} == set(systems)
    assert len(measured(run.out, "difftag_systems")) == len(systems) and "Diff-tag systems" in run.stdout
    assert len(measured(run.out, "difftag_frequency")) == 7 * len(systems)
    assert len(measured(run.out, "difftag_bias")) == 2 * (len(systems) - 3)  # SMT and plain targets have none
    assert (run.out / "figures" / "difftag_bias.pdf").is_file()


def test_plain_targets_share_the_first_paper_s_models(run):
    results = Results.load(run.out)
    assert results.scores["sample.test", "da+plain", 1] == results.scores["sample.test", "da", 1]
    assert len(list(run.out.glob("cache/da-*"))) == 2  # plain and tagged


def test_a_model_that_writes_tags_is_never_taken_for_a_plain_one(run, experiment, runs):
    shutil.rmtree(runs / "smoke" / "results")  # which would tell the two apart
    for system, seed in (("base", 0), ("ce", 1)):
        (found,) = locate([runs / "smoke"], system)
        assert Path(found.name).name == experiment.model_folder(system, seed).name
    (tagged,) = set(run.out.glob("cache/ce-*")) - {experiment.model_folder("ce", 1)}
    assert locate([tagged])[0].indexed.system.name == "ce+tags"


def test_a_notebook_runs_alone_with_seeds_as_typed_and_trains_only_what_is_missing(runs):
    before = made(runs / "smoke")
    done, _ = alone("05_table3", runs, methods="CE", seeds="1,2")
    assert done.returncode == 0, done.stderr
    seeds = measured(runs / "smoke", "table3").set_index("system").seeds.to_dict()
    assert seeds == {"Base": 2, "CE": 2}
    assert {"da", "dm"} <= {key[1] for key in Results.load(runs / "smoke").scores}  # earlier results stay
    new = made(runs / "smoke").items() - before.items()
    assert sorted(name.split("-")[0] for name, _ in new) == [
        "base",
        "ce",
        "initial",
        "outputs",
        "outputs",
        "record",
        "record",
        "score",
        "score",
    ]


@pytest.mark.parametrize(
    ("name", "cell_id", "cause"),
    [
        ("07_table7", "table", "among them ce or dm"),
        ("08_figure2", "figure", "fine-tune DM first"),
        ("09_figure3", "save", "need ce and another"),
        ("11_examples", "counts", "takes two methods"),
    ],
)
@pytest.mark.slow
def test_without_ce_and_dm_a_notebook_says_what_it_skips(runs, name, cell_id, cause):
    before = made(runs / "smoke")
    shutil.rmtree(runs / "smoke" / "results")
    done, copy = alone(name, runs, methods="da")
    assert done.returncode == 0, done.stderr
    assert "Skipped" in shown(copy, cell_id) and cause in shown(copy, cell_id)
    assert made(runs / "smoke") == before


def test_a_mistyped_parameter_stops_before_any_work(tmp_path):
    done, copy = alone("04_fine_tuning", tmp_path / "runs", sead="2")
    assert done.returncode != 0 and "unknown parameter 'sead'; did you mean 'seed'?" in done.stderr
    executed = [cell["id"] for cell in json.loads(copy.read_bytes())["cells"] if cell.get("execution_count")]
    assert executed[-1] == "check-parameters" and not (tmp_path / "runs").exists()
