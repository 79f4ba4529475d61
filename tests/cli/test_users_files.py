"""No command replaces a file that it did not write, or that has been changed since."""

import json
from pathlib import Path

import pytest

from gec_eb_lib.cli.main import main
from gec_eb_lib.errors import GecError
from gec_eb_lib.results import Results
from gec_eb_lib.results.records import RunRecord
from gec_eb_lib.runtime import ownership
from gec_eb_lib.runtime.files import shipped

SCORE = ["score", "--metric", "m2", "--source", "src.txt", "--refs", "ref.txt", "--hyp", "hyp.txt"]
REPORT = ["report", "--results", str(shipped("data", "results", "difftag")), "--out", "."]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"src": "He go .", "ref": "He goes .", "hyp": "He goes .", "notes": "Mine."}.items():
        Path(f"{name}.txt").write_text(text)


def test_a_saved_score_replaces_only_another(capsys):
    for name in ("hyp.txt", "./ref.txt"):
        assert main([*SCORE, "--save", name, "--force"]) == 1 and Path(name).read_text() == "He goes ."
    assert main([*SCORE, "--save", "notes.txt"]) == 1 and "--force" in capsys.readouterr().err
    assert Path("notes.txt").read_text() == "Mine."
    assert main([*SCORE, "--save", "notes.txt", "--force"]) == main([*SCORE, "--save", "notes.txt"]) == 0


def test_no_option_that_is_given_twice_is_dropped(capsys):
    assert main([*SCORE, "--hyp", "src.txt", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert [(system["name"], system["tp"]) for system in printed["systems"]] == [
        ("hyp", 1),
        ("src", 0),
    ]
    with pytest.raises(SystemExit):
        main([*SCORE, "--source", "ref.txt"])
    assert "--source is given twice" in capsys.readouterr().err


def test_a_report_leaves_the_user_s_figure_and_redraws_its_own(capsys):
    mine = Path("figures/difftag_bias.pdf")
    mine.parent.mkdir()
    mine.write_text("Mine.")
    assert main(REPORT) == 1 and "difftag_bias.pdf would be replaced" in capsys.readouterr().err
    assert list(mine.parent.iterdir()) == [mine] and mine.read_text() == "Mine."
    assert main([*REPORT, "--force"]) == 0 and mine.read_bytes().startswith(b"%PDF")


def test_what_we_wrote_is_ours_until_it_is_changed():
    path = Path("figures/table3.tex")
    for content in (b"one\n", b"two\n"):
        ownership.write_files({path: content})
    path.write_bytes(b"two\r\n")  # as Git for Windows checks it out
    ownership.write_files({path: b"three\n"})
    path.write_bytes(b"three, edited\n")
    with pytest.raises(GecError, match="table3.tex would be replaced"):
        ownership.write_files({Path("figures/new.tex"): b"", path: b"four\n"})
    assert path.read_bytes() == b"three, edited\n" and not Path("figures/new.tex").exists()


def test_our_own_figures_can_be_redrawn_in_a_clone():
    drawn = list((Path(__file__).parents[2] / "figures").glob("[!.]*"))
    assert drawn and all(map(ownership.is_ours, drawn))


@pytest.fixture
def reproduce(monkeypatch):
    """Stops where the notebooks would start."""

    def started(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("gec_eb_lib.runner.reproduce.run_notebooks", started)
    return lambda *options: main(
        ["reproduce", "--profile", "smoke", "--methods", "ce", "--out", "work", *options]
    )


def test_an_edited_notebook_stops_a_run_before_any_work(reproduce, capsys):
    main(["init", "work"])
    assert reproduce() == 130
    Path("work/notebooks/05_table3.ipynb").write_text("Mine.")
    assert reproduce() == 1 and "05_table3.ipynb would be replaced" in capsys.readouterr().err
    assert reproduce("--force") == 130


def test_a_run_folder_from_before_the_record_goes_on_and_loses_nothing(reproduce):
    earlier = {"notebooks/01_data.ipynb": '{"metadata": {"papermill": {}}}', "figures/table3.tex": "Edited?"}
    for name, text in earlier.items():
        Path("work", name).parent.mkdir(parents=True)
        Path("work", name).write_text(text)
    assert reproduce() == 130
    assert {name: Path("work/earlier-results/format-1", name).read_text() for name in earlier} == earlier


def test_saving_results_deletes_no_file_of_the_user_s():
    results = Results("mine", runs={("ce", 1): RunRecord()})
    results.save("results")
    Path("results/notes.txt").write_text("Mine.")
    with pytest.raises(GecError, match="would delete notes.txt"):
        results.save("results")
