from dataclasses import replace

import pytest

from gec_eb_lib.errors import GecError
from gec_eb_lib.experiment import Experiment
from gec_eb_lib.profiles import load_profile, make_profile
from gec_eb_lib.settings import Stage

REAL = Stage(("sample.train",), max_sentences=20)


@pytest.fixture
def space(tiny_profile, tmp_path):
    return Experiment(load_profile(tiny_profile), tmp_path, "ce").space


def test_synthetic_only_leaves_the_real_pairs_out(space):
    mixed = replace(REAL, synthetic=2)
    alone = replace(mixed, synthetic_only=True)
    assert space.pairs.examples(mixed) == space.pairs.examples(REAL) + space.pairs.examples(alone)
    assert len(space.pairs.examples(alone)) == 20 * alone.pairs_per_sentence == 40


def test_the_density_sets_how_many_sentences_go_wrong(space):
    stages = [replace(REAL, synthetic=1, synthetic_only=True, error_density=d) for d in (0.0, 1.0)]
    assert [sum(e.source != e.target for e in space.pairs.examples(stage)) for stage in stages] == [0, 20]


def test_both_enter_a_key(space):
    mixed = replace(REAL, synthetic=1)
    stages = (mixed, replace(mixed, synthetic_only=True), replace(mixed, error_density=0.2))
    assert len({str(space.pairs.key(stage)) for stage in stages}) == 3


def test_a_stage_without_pairs_is_refused():
    with pytest.raises(GecError, match="profile mine: .*`synthetic_only`"):
        make_profile(extends="smoke", finetune={"synthetic_only": True})
