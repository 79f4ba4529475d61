"""Several systems at once: `rank`, and `gec-eb score` with several files."""

import json
import shutil
import subprocess
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gec_eb_lib.cli.main import main
from gec_eb_lib.runtime.files import short_names
from gec_eb_lib.scoring import Score, Signature, compare, rank
from gec_eb_lib.scoring.ranking import _letters
from gec_eb_lib.scoring.significance import holm

SIGNATURE = Signature("m2", "gold", "annotated", "none", "")
N = 40


def score_of(hits):
    return Score(SIGNATURE, tuple(((int(hit), 1 - int(hit), 1 - int(hit)),) for hit in hits))


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Each system mends so many of the sentences."""
    monkeypatch.chdir(tmp_path)
    Path("src").write_text("".join(f"He go home {i} .\n" for i in range(N)))
    for name, n in {"ref": N, "t.good.txt": 36, "t.near.txt": 35, "t.poor.txt": 5}.items():
        Path(name).write_text("".join(f"He {'goes' if i < n else 'went'} home {i} .\n" for i in range(N)))
    return ["score", "--metric", "m2", "--source", "src", "--refs", "ref"]


def test_holm_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


@given(st.sets(st.sampled_from(list(combinations("uvwxyz", 2)))))
def test_two_systems_share_a_letter_exactly_if_they_do_not_differ(differing):
    letters = _letters("uvwxyz", sorted(differing))
    for a, b in combinations("uvwxyz", 2):
        assert bool(set(letters[a]) & set(letters[b])) == ((a, b) not in differing)


def test_among_equal_systems_a_false_difference_is_rare():
    rng, wrong, uncorrected = np.random.default_rng(0), 0, 0
    for _ in range(100):
        pairs = rank({name: score_of(rng.random(100) < 0.5) for name in "abcdef"}, resamples=1).pairs
        wrong += any(pair.differs for pair in pairs)
        uncorrected += any(pair.comparison.p < 0.025 for pair in pairs)
    assert wrong <= 9 and uncorrected > 20


def test_a_pair_is_what_comparing_the_two_alone_gives():
    a, b, c = (score_of(np.arange(N) < n) for n in (10, 30, 20))
    ranking = rank({"a": a, "b": b, "c": [c, b]})
    assert [each.name for each in ranking.systems] == ["b", "c", "a"]
    assert ranking.pairs[1].comparison == compare([b], [a])


def test_files_become_a_ranked_table_in_every_format(files, capsys):
    named = "=<b>50% & co_"
    assert (
        main([*files, "--hyp", "t.poor.txt", "t.near.txt", "--system", named, "t.good.txt", "--out", "o"])
        == 0
    )
    assert "cannot be told apart" in " ".join(capsys.readouterr().out.split())
    frame = pd.read_csv("o/leaderboard.csv")
    assert frame[["system", "f", "groups"]].to_numpy().tolist() == [
        ["'" + named, 90, "a"],
        ["near", 87.5, "a"],
        ["poor", 12.5, "b"],
    ]
    assert list(pd.read_csv("o/leaderboard_pairs.csv").differs) == [0, 1, 1]
    assert r"=\textless{}b\textgreater{}50\% \& co\_ & \textbf{90.0}" in Path("o/leaderboard.tex").read_text()
    assert r"\<b\>" in Path("o/leaderboard.md").read_text()


def test_json_has_each_system_as_it_is_alone_and_saved_scores_give_the_same(files, capsys):
    def printed(*arguments):
        assert main([*arguments, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    names = ["t.poor", "t.good", "t.near"]
    alone = [printed(*files, "--hyp", f"{name}.txt", "--save", f"{name}.json") for name in names]
    together = printed(*files, "--hyp", *(f"{name}.txt" for name in names))
    assert all(own.items() <= each.items() for own, each in zip(alone, together["systems"], strict=True))
    assert [(each["name"], each["rank"]) for each in together["systems"]] == [
        ("poor", 3),
        ("good", 1),
        ("near", 2),
    ]
    assert (
        printed("score", "--saved", "--hyp", *(f"{name}.json" for name in names))["pairs"]
        == together["pairs"]
    )
    seeds = printed(*files, "--system", "two", "t.good.txt", "t.near.txt", "--hyp", "t.poor.txt")
    assert seeds["systems"][1]["f"] == pytest.approx(0.8875) and len(seeds["pairs"]) == 1


def test_compare_says_that_it_averages(files, capsys):
    assert main(["compare", *files[1:], "--hyp", "t.good.txt", "t.near.txt", "--baseline", "t.poor.txt"]) == 0
    assert "the system is the mean of 2 files" in capsys.readouterr().err


def test_a_short_file_is_named_before_any_scoring(files, capsys, monkeypatch):
    monkeypatch.setattr("gec_eb_lib.scoring.score_systems", None)
    Path("short.txt").write_text("He goes home .\n")
    assert main([*files, "--hyp", "t.good.txt", "short.txt"]) == 1
    assert "short.txt has 1 lines, but src has 40 sentences" in capsys.readouterr().err


def test_a_test_set_by_name_says_how_to_get_it(files, capsys, monkeypatch):
    monkeypatch.setenv("GEC_EB_DATA", "nowhere")
    for name, message in {"conll14": "gec-eb data fetch conll14", "conl14": "did you mean 'conll14'"}.items():
        assert main(["score", "--test", name, "--hyp", "ref"]) == 1
        assert message in capsys.readouterr().err


def test_a_test_set_by_name_gives_what_its_options_would(published, corpora_dir, capsys):
    def printed(*options):
        assert main(["score", "--json", "--hyp", str(published / "outputs/conll14.CAMB.txt"), *options]) == 0
        return capsys.readouterr().out

    spelled = [
        "--metric",
        "m2",
        "--gold",
        str(corpora_dir / "conll14st-test-data/noalt/official-2014.combined.m2"),
    ]
    assert printed("--test", "conll14") == printed(*spelled, "--tokenisation", "nltk")
    assert printed("--test", "conll14", "--tokenisation", "none") == printed(*spelled)
    assert main(["score", "--test", "bea.test", "--hyp", "any"]) == 1 and "blind" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        ("x.AMU.txt x.CAMB.txt", "AMU CAMB"),
        ("dm.1.txt dm.2.txt", "dm.1 dm.2"),
        ("a/out.txt b/out.txt", "a/out b/out"),
    ],
)
def test_systems_are_named_by_what_tells_their_files_apart(paths, names):
    assert short_names(list(map(Path, paths.split()))) == names.split()


@pytest.mark.slow
def test_one_command_turns_published_outputs_into_pages_of_a_paper(published, spacy_model, tmp_path):
    outputs = sorted(map(str, published.glob("outputs/conll14.*")))
    assert main(["score", "--test", "conll14", "--hyp", *outputs, "--by-type", "--out", str(tmp_path)]) == 0
    assert list(pd.read_csv(tmp_path / "leaderboard.csv").system[:3]) == ["ens_m7", "T5-11B", "GECToR-2024"]
    if not shutil.which("pdflatex"):
        pytest.skip("needs LaTeX")
    inputs = "".join(rf"\input{{{path.stem}}}\clearpage " for path in sorted(tmp_path.glob("*.tex")))
    (tmp_path / "main.tex").write_text(
        r"\documentclass[11pt,a4paper,twocolumn]{article}\usepackage[margin=2.5cm]{geometry}"
        rf"\usepackage{{times,booktabs,graphicx}}\begin{{document}}{inputs}\end{{document}}"
    )
    log = subprocess.check_output(
        ["pdflatex", "-halt-on-error", "main"], cwd=tmp_path, stdin=subprocess.DEVNULL
    )
    assert b"Overfull" not in log and b"too large" not in log
