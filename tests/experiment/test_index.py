"""What a run folder knows of its models and results, as its data and settings change."""

from dataclasses import replace

import pytest

from gec_eb_lib.correcting.locating import locate
from gec_eb_lib.errors import GecWarning
from gec_eb_lib.experiment import Experiment
from gec_eb_lib.experiment.keys import spelled
from gec_eb_lib.profiles import load_profile
from gec_eb_lib.report import table3
from gec_eb_lib.settings import Stage

pytestmark = pytest.mark.filterwarnings("ignore:.*(little in common|look .*tokenised|other settings)")


@pytest.fixture
def profile(tiny_profile):
    return load_profile(tiny_profile)


def test_a_model_of_earlier_data_gives_way_to_a_current_one_and_so_do_its_figures(profile, tmp_path):
    first = Experiment(profile, tmp_path, "dm")
    first.score("mine", "dm")
    table3(first.results()).save(first.figures)
    (first.figures / "mine.tex").write_text("Mine.")
    later = Experiment(replace(profile, finetune=replace(profile.finetune, max_sentences=9)), tmp_path, "ce")
    folder = later.model_folder("ce")
    assert locate([tmp_path])[0].name == str(folder)
    with pytest.warns(GecWarning, match="dm, seed 1, .* have since changed"):
        assert locate([tmp_path], "dm")[0].name == str(first.builder("dm").models(1)[0].folder)
    later.results()
    assert [path.name for path in later.figures.glob("[!.]*")] == ["mine.tex"]


def test_a_seed_that_is_left_out_is_the_first_and_a_method_brings_the_base_row(profile, tmp_path):
    experiment = Experiment(profile, tmp_path, "ce,da", "3,4")
    assert experiment.measure("ce") == {("mine", "ce"): experiment.score("mine", "ce", 3)}
    assert len(list(tmp_path.glob("cache/ce-*"))) == 1
    experiment.measure("da", 4)
    assert experiment.results().all_runs() == [("base", 3), ("base", 4), ("ce", 3), ("da", 4)]
    assert Experiment(profile, tmp_path, "ce").chosen_results().all_runs() == [
        ("base", 3),
        ("base", 4),
        ("ce", 3),
    ]


def test_a_key_holds_a_value_even_if_it_has_become_the_default(monkeypatch):
    before = spelled({"stage": Stage()})
    defaults = tuple(0.3 if value == Stage.beta2 else value for value in Stage.__init__.__defaults__)
    monkeypatch.setattr(Stage.__init__, "__defaults__", defaults)
    monkeypatch.setattr(Stage.__dataclass_fields__["beta2"], "default", 0.3)
    monkeypatch.setattr(Stage, "beta2", 0.3)
    assert spelled({"stage": Stage()}) == {"stage": {"beta2": 0.3}} != before
