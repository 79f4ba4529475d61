import json
from math import log

import pytest

from gec_eb_lib import scoring
from gec_eb_lib.analysis.thresholds import Sweep, edit_confidences, sweep
from gec_eb_lib.errors import GecError
from gec_eb_lib.text.alignment import has_spacy_model
from gec_eb_lib.text.examples import Edit, Example

GOLD = [
    Example("She go to home now .", ("She goes home now .",), {0: (Edit(1, 3, ("goes",)),)}),
    Example("It rains .", ("It rains .",), {0: ()}),
    Example(
        "He have a dogs here .", ("He has a dog here .",), {0: (Edit(1, 2, ("has",)), Edit(3, 4, ("dog",)))}
    ),
]
N_BESTS = [
    [("She goes home now .", -0.1)],
    [("It rained .", log(0.11)), ("It rains .", log(0.09))],
    [("He has a cat here .", log(0.09)), ("He has a dog here .", log(0.06)), (GOLD[2].source, log(0.05))],
]
# Worked by hand: "cat" has 0.45 of its list's probability, "rained" 0.55, "has" 0.75 and "goes" all of it.
OUTPUTS = {
    0.4: ["She goes home now .", "It rained .", "He has a cat here ."],
    0.5: ["She goes home now .", "It rained .", "He has a dogs here ."],
    0.7: ["She goes home now .", "It rains .", "He has a dogs here ."],
    1.0: ["She goes home now .", "It rains .", "He have a dogs here ."],
}


@pytest.mark.parametrize("shift", [0, -2000])  # e to the -2000 is 0 as a float
def test_confidence_is_the_share_of_the_lists_probability(shift):
    found = edit_confidences(GOLD[2].source, [(text, total + shift) for text, total in N_BESTS[2]])
    assert found == pytest.approx({Edit(1, 2, ("has",)): 0.75, Edit(3, 4, ("cat",)): 0.45})


def test_an_edit_that_all_outputs_make_passes_the_highest_threshold():
    n_best = [(f"x b {word}", -0.1 * rank) for rank, word in enumerate("cdefg")]
    assert edit_confidences("a b c", n_best) == {Edit(0, 1, ("x",)): 1.0}


@pytest.mark.parametrize("annotated", [True, False])
@pytest.mark.parametrize("metric", ["m2", "gleu", "errant"])
def test_each_threshold_scores_as_its_outputs_do(metric, annotated):
    if metric == "errant" and not has_spacy_model():
        pytest.skip("needs the spaCy model")
    gold = GOLD if annotated else [Example(each.source, each.references) for each in GOLD]
    whole = scoring.score(metric, OUTPUTS[0.4], gold)
    stored = Sweep(**json.loads(json.dumps(vars(sweep(whole, N_BESTS, gold)))))
    assert stored.at(0, whole) is whole
    for threshold, outputs in OUTPUTS.items():
        direct, found = scoring.score(metric, outputs, gold), stored.at(threshold, whole)
        assert (found.signature, found.statistics) == (direct.signature, direct.statistics)


def test_only_changes_are_stored_and_other_thresholds_are_refused():
    whole = scoring.score("m2", OUTPUTS[0.4], GOLD)
    stored = sweep(whole, N_BESTS, GOLD)
    changes = {t: rows for t, rows in zip(stored.thresholds, stored.changes, strict=True) if rows}
    assert changes == {0.5: [[2, [1, 0, 1]]], 0.6: [[1, [0, 0, 0]]], 0.8: [[2, [0, 0, 2]]]}
    with pytest.raises(GecError, match="use one of 0, 0.3"):
        stored.at(0.55, whole)
