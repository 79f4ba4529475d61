"""GREEN, by hand and against the gec-metrics package."""

import json
import subprocess
import sys

import pytest

from gec_eb_lib.scoring import interval, load_test_set, score
from gec_eb_lib.text.examples import Example
from gec_eb_lib.text.reading import read_lines

# Its other metrics need models and packages that GREEN does not, so only this one's modules are loaded.
THEIRS = """
import json, sys, types
from unittest.mock import MagicMock
sys.modules["gecommon"] = sys.modules["trueskill"] = MagicMock()
sys.modules["metrics"] = types.ModuleType("metrics")
sys.modules["metrics"].__path__ = [sys.argv[1] + "/gec_metrics/metrics"]
from metrics.green import GREEN
print(json.dumps([GREEN().score_corpus(*case) for case in json.load(sys.stdin)]))
"""


def test_an_unchanged_error_by_hand():
    gold = [Example("a b c d e", ("a b c d x",))]
    unchanged = score("green", ["a b c d e"], gold)
    # For each n, the last n-gram was neither deleted nor replaced.
    assert unchanged.statistics == (((4, 0, 2, 3, 0, 2, 2, 0, 2, 1, 0, 2),),)
    recall = (4 / 6 * 3 / 5 * 2 / 4 * 1 / 3) ** 0.25
    assert unchanged.summary() == {"green": pytest.approx(5 * recall / (4 + recall))}
    assert interval([unchanged]) == pytest.approx((unchanged.value,) * 2)
    assert score("green", [gold[0].target], gold).value == 1


def test_a_sentence_counts_with_its_best_reference_and_nothing_right_is_zero():
    assert score("green", ["a c"], [Example("a b", ("a b", "a c"))]).chosen == (1,)
    assert score("green", ["x"], [Example("", ("y",))]).value == 0


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:blank outputs")
def test_it_equals_gec_metrics_on_published_outputs(published, tmp_path):
    install = "pip install --quiet --no-deps --ignore-requires-python gec-metrics==0.1.1 --target"
    subprocess.run([sys.executable, "-m", *install.split(), tmp_path], check=True)
    files = {"jfleg.bert-gec": "jfleg.test", "bea-dev.T5-11B": "bea.dev"}
    files |= {f"conll14.{name}": "conll14" for name in ("CAMB", "POST", "INPUT", "ens_m7")}
    ours, cases = [], []
    for name, test in files.items():
        gold, outputs = load_test_set(test).examples, read_lines(published / f"outputs/{name}.txt")
        # It wants as many references for every sentence, and a repeated one changes no choice.
        references = [[(example.references * 4)[i] for example in gold] for i in range(4)]
        cases.append([[example.source for example in gold], outputs, references])
        ours.append(score("green", outputs, gold).value)
    theirs = subprocess.check_output(
        [sys.executable, "-c", THEIRS, tmp_path], input=json.dumps(cases).encode()
    )
    assert ours == pytest.approx(json.loads(theirs), abs=1e-12)
