from dataclasses import replace

import pytest

from gec_eb_lib.report import best_recipe, table2
from gec_eb_lib.results.records import Record, RunRecord
from gec_eb_lib.scoring import compare


def with_members(results, *weights):
    """The single runs have the weights a, b and c."""
    members = [{"seed": seed, "weights": each} for seed, each in enumerate(weights, 1)]
    runs = {("dm", seed): RunRecord(each) for seed, each in enumerate("abc", 1)}
    recipe = [{"label": system, "system": system} for system in ("dm", "dm-ensemble")]
    runs["dm-ensemble", 0] = RunRecord(members=members)
    return replace(results, runs=runs, record=Record(settings={"recipe": recipe}))


@pytest.mark.parametrize("make", [table2, best_recipe])
def test_a_table_says_which_members_are_not_the_models_of_the_single_row(make, full):
    def notes(*weights):
        return " ".join(make(with_members(full, *weights)).caption.notes)

    assert "DM ensemble and DM hold different trainings of seeds 2, 3," in notes("a", "x", "y")
    assert "different trainings of seed 1," in notes("x", "b", "c")
    assert "different trainings" not in notes("a", "b", "c")


def test_members_count_even_if_they_were_not_scored_alone(full):
    table = table2(with_members(full, "a", "b", "c", "d"))
    assert "DM ensemble: 4 models, one for each seed." in table.caption.notes
    assert "different trainings" not in " ".join(table.caption.notes)


def test_the_gain_of_an_ensemble_is_over_the_mean_of_the_single_seeds(full):
    (row,) = table2(full).frame.query("origin == 'measured' and kind == 'ensemble'").itertuples()
    singles = [full.scores["conll14", "dm", seed] for seed in (1, 2, 3)]
    together = full.scores["conll14", "dm-ensemble", 0]
    assert row.gain == pytest.approx(100 * (together.value - sum(score.value for score in singles) / 3))
    assert (row.gain_low / 100, row.gain_high / 100) == pytest.approx(compare([together], singles).interval)
    assert row.gain != 0
