"""The error analysis, by hand and against the errant package's own commands."""

import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from gec_eb_lib import report
from gec_eb_lib.analysis.error_types import LEVELS, analyse, analyse_systems
from gec_eb_lib.scoring import load_test_set
from gec_eb_lib.text.examples import Example
from gec_eb_lib.text.m2_format import format_m2
from gec_eb_lib.text.reading import read_lines

pytestmark = pytest.mark.usefixtures("spacy_model")
GOLD = [
    Example("She go to the school by a bus .", ("She goes to the school by bus .",)),
    Example("I like <b> tags .", ("I like <b> tags .",)),
]
OUTPUTS = {
    "careful": ["She goes to the school by a bus .", "I like <b> tags ."],
    "<bold>": ["She went to the school by bus .", "I love <b> tags ."],
}


def counts(score):
    return [score.summary()[key] for key in ("tp", "fp", "fn")]


@pytest.fixture(scope="module")
def analyses(spacy_model):
    return analyse_systems(OUTPUTS, GOLD)


def test_by_hand(analyses):
    bold = analyses["<bold>"]
    assert bold.outcomes() == {"right": 1, "wrong at an error": 1, "needless": 1}
    assert {match: counts(score) for match, score in bold.scores.items()} == {
        "correction": [1, 2, 1],
        "span": [2, 1, 0],
        "token": [2, 1, 0],
        "sentence": [1, 1, 0],
    }
    assert {kind: counts(score) for kind, score in bold.by_type(1).items()} == {
        "R": [0, 2, 1],
        "U": [1, 0, 0],
    }


def test_two_systems_side_by_side(analyses):
    frame = report.error_types_pair(analyses, "operation").frame.set_index("type")
    assert frame.difference.to_dict() == {"R": 100, "U": -100}
    assert report.error_types_pair(analyses, "operation").panels[0].cells["U"]["careful", "P"] == "–"
    drawn = report.error_types_plot(analyses, "operation").frame.query("panel == 2")
    assert dict(zip(drawn.x, drawn.y, strict=True)) == {"R": 100, "U": -100}
    page = BeautifulSoup(report.differing_sentences(analyses), "html.parser")
    first, second = page("section")
    assert [span["class"] for span in first("dd")[1]("span")] == [["wrong"], ["right"]]
    assert second("dd")[0].text == GOLD[1].source and second("dt")[1].text == "<bold>"


def errant(command, *arguments):
    program = f"from errant.commands.{command} import main; main()"
    return subprocess.check_output([sys.executable, "-c", program, *map(str, arguments)], text=True)


@pytest.mark.parametrize("n", [150, pytest.param(None, marks=pytest.mark.slow)])
@pytest.mark.parametrize(("test", "name"), [("conll14", "conll14.CAMB"), ("bea.dev", "bea-dev.T5-11B")])
def test_every_count_equals_errant_compare_s(published, test, name, n, tmp_path):
    def written(name, lines):
        (tmp_path / name).write_text("".join(line + "\n" for line in lines), encoding="utf-8")
        return tmp_path / name

    gold, outputs = load_test_set(test).examples[:n], read_lines(published / f"outputs/{name}.txt")[:n]
    sources, hyp, ref = written("src", (e.source for e in gold)), tmp_path / "hyp.m2", tmp_path / "ref.m2"
    errant("parallel_to_m2", "-orig", sources, "-cor", written("out", outputs), "-out", hyp)
    if test == "conll14":  # its own types are not ERRANT's
        references = [written(f"ref{i}", ((e.references * 2)[i] for e in gold)) for i in range(2)]
        errant("parallel_to_m2", "-orig", sources, "-cor", *references, "-out", ref)
    else:
        ref.write_text(format_m2(gold), encoding="utf-8")
    ours = analyse(outputs, gold)
    # The command's own module, since its package would load spaCy for each of these calls.
    script = Path(importlib.util.find_spec("errant").origin).parent / "commands/compare_m2.py"
    for match, flag in {"correction": "-cs", "span": "-ds", "token": "-dt"}.items():
        for number, level in enumerate(LEVELS, 1):
            command = [sys.executable, script, "-hyp", hyp, "-ref", ref, flag, "-cat", str(number)]
            printed = subprocess.check_output(command, text=True)
            theirs = {
                kind: list(map(int, row))
                for kind, *row in re.findall(r"(?m)^(\S+) +(\d+) +(\d+) +(\d+) ", printed)
            }
            assert (
                theirs
                and {kind: counts(score) for kind, score in ours.by_type(level, match).items()} == theirs
            )
        assert "\n{}\t{}\t{}\t".format(*counts(ours.scores[match])) in printed
