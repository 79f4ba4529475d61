from dataclasses import replace

import pytest

from gec_eb_lib.errors import GecError
from gec_eb_lib.results import Results
from gec_eb_lib.results.records import Density, Record


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_results_come_back_equal_from_their_folder_or_the_run_folder(results, tmp_path):
    results.save(tmp_path / "results")
    assert Results.load(tmp_path / "results") == Results.load(tmp_path) == results


def test_saving_what_was_loaded_gives_the_same_bytes(results, tmp_path):
    results.save(tmp_path / "a")
    Results.load(tmp_path / "a").save(tmp_path / "b")
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_saving_replaces_the_earlier_results(results, tmp_path):
    results.save(tmp_path / "results")
    Results("empty").save(tmp_path / "results")
    assert {path.name for path in contents(tmp_path)} == {"results.json", "numbers.json.xz"}
    assert Results.load(tmp_path) == Results("empty")


def test_a_failed_save_keeps_the_earlier_results(results, tmp_path):
    results.save(tmp_path / "results")
    before = contents(tmp_path)
    with pytest.raises(TypeError):
        replace(results, record=Record(settings={"not JSON": object()})).save(tmp_path / "results")
    assert contents(tmp_path) == before


@pytest.mark.parametrize(("file", "saved_before"), [("notes.txt", True), ("scores/mine.csv", False)])
def test_other_files_are_never_deleted(file, saved_before, tmp_path):
    if saved_before:
        Results("earlier").save(tmp_path)
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text("mine")
    with pytest.raises(GecError, match="would delete"):
        Results("later").save(tmp_path)
    assert (tmp_path / file).read_text() == "mine"


def test_any_system_name_is_kept(make_score, tmp_path):
    names = ["ce", "CE", "../../up", "a/b", "a b", "мова", "x" * 400, ""]
    saved = Results("p", scores={("t", name, 1): make_score([(i, 0, 1)]) for i, name in enumerate(names)})
    saved.save(tmp_path / "results")
    assert Results.load(tmp_path) == saved


@pytest.mark.parametrize(
    ("text", "message"),
    [(None, "no results here"), ("{", "damaged"), ('{"format": 1}', "damaged"), ('{"format": 9}', "version")],
)
def test_unreadable_results_are_explained(text, message, tmp_path):
    if text:
        (tmp_path / "results.json").write_text(text)
    with pytest.raises(GecError, match=message):
        Results.load(tmp_path)


def test_density_counts_edits_for_erroneous_sentences_only():
    assert (Density(10, 4, 6).erroneous_share, Density(10, 4, 6).edits_per_erroneous) == (0.4, 1.5)
    assert Density(10, 0, 0).edits_per_erroneous == 0
