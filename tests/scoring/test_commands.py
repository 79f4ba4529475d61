import json
import subprocess
import sys
from pathlib import Path

import pytest

from gec_eb_lib.cli.main import main

GOLD = """S She go home .
A 1 2|||R:VERB:SVA|||goes|||REQUIRED|||-NONE-|||0

S We saw a old ship near the coast .
A 2 3|||R:DET|||an|||REQUIRED|||-NONE-|||0

S It rains .
"""
SOURCE = "She go home .\nWe saw a old ship near the coast .\nIt rains .\n"
HALF = SOURCE.replace("a old", "an old")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = {"gold.m2": GOLD, "src": SOURCE, "half": HALF, "ref": HALF.replace("go ", "goes ")}
    for name, text in {**texts, "short": "a\nb\n", "blank": SOURCE.replace("She go home .", "")}.items():
        Path(name).write_text(text)


@pytest.fixture
def json_of(capsys):
    def run(command):
        assert main([*command.split(), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


@pytest.mark.parametrize("gold", ["--gold gold.m2", "--source src --refs ref"])
def test_score(gold, json_of):
    result = json_of(f"score --metric m2 --hyp half {gold}")
    assert result.pop("signature").startswith("metric=m2 ")
    assert result == {"tp": 1, "fp": 0, "fn": 1, "precision": 1, "recall": 0.5, "f": pytest.approx(5 / 6)}
    assert json_of(f"score --metric gleu --hyp ref {gold}")["gleu"] == 1


def test_options_reach_the_signature(json_of):
    options = "--beta 1 --max-unchanged-words 0 --ignore-whitespace-casing --tokenisation nltk"
    result = json_of(f"score --metric m2 --hyp half --gold gold.m2 --reference-mode extracted {options}")
    assert "refs=aligned tok=nltk beta=1 unchanged=0 ignore=whitespace,case" in result["signature"]


def test_how_the_gold_was_saved_changes_nothing(json_of):
    Path("windows.m2").write_bytes(GOLD.replace("\n", "\r\n").encode("utf-8-sig"))
    command = "score --metric m2 --hyp half --gold"
    assert json_of(f"{command} windows.m2") == json_of(f"{command} gold.m2")


def test_the_table_by_type(capsys, spacy_model):
    assert main(["score", "--metric", "errant", "--hyp", "half", "--gold", "gold.m2", "--by-type"]) == 0
    assert [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()[:-1]] == [
        "TP FP FN P R F0.5",
        "R:DET 1 0 0 100.00 100.00 100.00",
        "R:VERB:SVA 0 0 1 100.00 0.00 0.00",
        "all 1 0 1 100.00 50.00 83.33",
    ]


def test_compare_from_outputs_and_from_saved_statistics(json_of, capsys):
    result = json_of("compare --metric m2 --gold gold.m2 --hyp half --baseline src")
    assert (result["f"], result["baseline"]["f"]) == (result["difference"], 0)
    assert result["p"] == pytest.approx((2 / 3) ** 3, abs=0.02)  # the one sentence that differs is not drawn
    for name in ("half", "src"):
        json_of(f"score --metric m2 --gold gold.m2 --hyp {name} --save {name}.json")
    assert json_of("compare --saved --hyp half.json --baseline src.json") == result
    assert main(["compare", "--saved", "--hyp", "half.json", "--baseline", "src.json"]) == 0
    assert "difference +83.33" in capsys.readouterr().out


def test_compare_averages_seeds(json_of):
    result = json_of("compare --metric m2 --gold gold.m2 --hyp half ref --baseline src src")
    assert result["f"] == result["difference"] == pytest.approx(11 / 12)


def test_a_warning_names_its_file(capsys):
    assert main(["score", "--metric", "m2", "--hyp", "blank", "--gold", "gold.m2"]) == 0
    assert "warning: blank: blank outputs: 1 of 3" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("score --metric m2 --hyp short --gold gold.m2", "short has 2 lines, but gold.m2 has 3"),
        ("compare --metric gleu --hyp ref --baseline short --source src --refs ref", "but src has 3"),
        ("score --metric m2 --hyp half", "give either"),
        ("score --metric m2 --hyp half --gold gold.m2 --refs ref", "give either"),
        ("score --metric m2 --hyp half --gold gold.m2 --by-type mian", "did you mean 'main'"),
        ("compare --hyp half --baseline src --gold gold.m2", "give --metric"),
        ("compare --saved --hyp half --baseline src --gold gold.m2", "carry their own"),
        ("compare --saved --hyp half --baseline src", "half"),
    ],
)
def test_a_mistake_gives_one_message_and_no_score(command, message, capsys):
    assert main(command.split()) == 1
    printed = capsys.readouterr()
    assert message in printed.err and printed.err.count("\n") == 1 and not printed.out


def test_m2_and_gleu_load_neither_torch_nor_spacy():
    program = """
import sys
from gec_eb_lib.scoring import compare, score
from gec_eb_lib.cli.main import main
from gec_eb_lib.text.examples import Example
for metric in ("m2", "gleu"):
    compare(*[[score(metric, ["a c"], [Example("a b", ("a c",))], tokenisation="spacy")]] * 2)
    assert main(f"score --metric {metric} --hyp half --gold gold.m2".split()) == 0
print({"torch", "spacy"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).endswith("set()\n")
