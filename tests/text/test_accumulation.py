import pytest

from gec_eb_lib.analysis.accumulation import LaterEdit, Recovery, later_edits, recoveries
from gec_eb_lib.text.examples import Edit, Example

SOURCE, TARGET = "a b c d e f g h", "A b c D e f h"


def test_a_missed_edit_leaves_the_later_ones_with_a_prefix_of_their_own():
    assert later_edits(SOURCE, TARGET, "a b c D e f g h") == [
        LaterEdit(Edit(3, 4, ("D",)), 2, "a b c", "A b c"),
        LaterEdit(Edit(6, 7, ("",)), 5, "a b c D e f", "A b c D e f"),
    ]


@pytest.mark.parametrize(
    ("output", "starts_and_distances"),
    [
        (TARGET, []),
        ("A b c D e f g h", []),  # the only mistake is the last edit
        ("A X c D e f h", [(3, 1), (6, 4)]),  # a wrong edit that covers a gold one
        ("A b c d e f h", [(6, 2)]),
        ("A b c d e X h", []),  # the output's edit runs into the gold one
    ],
)
def test_distance_runs_from_the_end_of_the_first_mistake(output, starts_and_distances):
    found = later_edits(SOURCE, TARGET, output)
    assert [(later.edit.start, later.distance) for later in found] == starts_and_distances


def test_a_recovery_needs_a_shared_first_miss_and_a_later_lead():
    cases = [  # (recovering, other)
        ("a b c D e f g h", SOURCE),
        ("a b c D e f h", SOURCE),
        (TARGET, SOURCE),  # it never went wrong
        ("a b c D e f h", "A b c d e f g h"),  # the other had a correct beginning
        ("a b c D e f g h", "a b c d e f h"),  # a draw
    ]
    examples, (ours, theirs) = [Example(SOURCE, (TARGET,))] * 5, zip(*cases, strict=True)
    assert recoveries(examples, ours, theirs) == [Recovery(1, 2, 2, 0), Recovery(0, 2, 1, 0)]
    assert recoveries(examples, theirs, ours) == []
