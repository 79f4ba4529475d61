import pytest

from gec_eb_lib.difftag.bias import best_bias, beyond_grid


@pytest.mark.parametrize(
    ("values", "further", "best"),
    [
        ({0.4: 1, 0.7: 2, 1.0: 3}, [1.3], 1.0),
        ({0.1: 3, 0.2: 2, 1.0: 1}, [0.0], 0.1),
        ({0.0: 1, 0.5: 3, 1.0: 2}, [], 0.5),
        ({1.0: 3, 0.5: 3, 0.0: 1}, [], 0.5),
        ({0.0: 0, 0.5: 0}, [], 0.0),
        ({0.7: 3}, [], 0.7),
        ({}, [], None),
    ],
)
def test_only_an_end_that_beats_every_other_point_moves_out(values, further, best):
    assert (beyond_grid(values), best_bias(values)) == (further, best)
