import json
import math
import random

import pytest

from gec_eb_lib.analysis.thresholds import edit_confidences, with_confident_edits
from gec_eb_lib.analysis.voting import vote

SOURCE = "He go to school in monday"
BOTH, VERB, DAY = "He goes to school on Monday", "He goes to school in monday", "He go to school on Monday"


def listed(*outputs, scale=1.0):
    return [(text, math.log(scale * probability)) for text, probability in outputs]


def test_an_edit_s_confidence_is_the_mean_over_models_however_unsure_each_is_overall():
    voted = vote(SOURCE, [listed((VERB, 0.6), (BOTH, 0.4)), listed((DAY, 0.8), (BOTH, 0.2), scale=1e-200)])
    assert voted[0][0] == BOTH  # which neither model put first
    confidences = {edit.corrections[0]: share for edit, share in edit_confidences(SOURCE, voted).items()}
    assert confidences == pytest.approx({"goes": (1 + 0.2) / 2, "on Monday": (0.4 + 1) / 2})
    assert with_confident_edits(SOURCE, voted, 0.65) == DAY
    json.dumps(voted, allow_nan=False)


def test_a_tie_leaves_the_source_as_it_is_and_a_third_model_breaks_it():
    two = [listed((VERB, 0.3)), listed(("He went to school in monday", 0.7))]
    assert vote(SOURCE, two)[0][0] == SOURCE
    assert vote(SOURCE, [*two, listed((BOTH, 0.1))])[0][0] == VERB


def test_an_edit_that_all_outputs_make_passes_the_highest_threshold():
    voted = vote(SOURCE, [listed((VERB, 0.1), (BOTH, 0.07)), listed((BOTH, 0.3), (VERB, 0.11))])
    assert with_confident_edits(SOURCE, voted, 1.0) == VERB


def test_the_order_of_the_models_does_not_matter_and_like_models_keep_their_output():
    rng = random.Random(0)

    def sentence():
        return " ".join(rng.choices("abc", k=rng.randrange(6)))

    for _ in range(300):
        source, lists = sentence(), [[(sentence(), -rng.random()) for _ in range(2)] for _ in range(3)]
        assert vote(source, lists)[0] == vote(source, lists[::-1])[0]
        assert vote(source, [lists[0][:1]] * 2)[0][0] == lists[0][0][0]
