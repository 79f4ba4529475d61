"""A profile's [[partners]], from its file to their vote on a writer's text."""

import pytest

from gec_eb_lib.cli.main import main
from gec_eb_lib.correcting import Corrector, export
from gec_eb_lib.errors import GecError
from gec_eb_lib.experiment import Experiment
from gec_eb_lib.profiles import load_profile, make_profile
from gec_eb_lib.report import write_report

pytestmark = pytest.mark.filterwarnings("ignore::gec_eb_lib.errors.GecWarning")

PROFILE = """
methods = []
beam = 2
augmentation.alignment = "plain"
model = { vocabulary_size = 60 }
base = [{ batch_tokens = 64, learning_rate = 2e-3, epochs = 12 }]
partners = [{ name = "other", model = { family = "bart", vocabulary_size = 50 }, learning_rate = 1e-3 }]
recipe = [{ label = "a" }, { label = "b", system = "other" }, { label = "c", system = "vote" }]
data = { train = "pairs.tsv", raw = false, held_out = 0.2 }
"""
OTHER = {"name": "other", "model": {"size": "tiny"}}


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("partners")
    (folder / "pairs.tsv").write_text("".join(f"He go home {i} .\tHe goes home {i} .\n" for i in range(40)))
    (folder / "mine.toml").write_text(PROFILE)
    made = Experiment(folder / "mine.toml", folder / "run")
    made.measure_recipe()
    made.results()
    return made


def test_a_partner_has_its_own_model_and_rate_and_the_report_shows_it(experiment, tmp_path):
    results, (test,) = experiment.results(), experiment.profile.tests
    assert [type(experiment.model(name)).__name__ for name in ("base", "other")] == ["T5", "Bart"]
    assert [results.histories[name, 0].logs["updates"][0]["rate"] for name in ("base", "other")] == [
        2e-3,
        1e-3,
    ]
    assert set(results.scores) == set(results.sweeps) == {(test, s, 0) for s in ("base", "other", "vote")}
    assert set(results.runs) == {("base", 0), ("other", 0)}
    write_report(results, tmp_path)
    assert "trained apart" not in (tmp_path / "report.html").read_text("utf-8")
    with pytest.raises(GecError, match="vote is several models"):
        experiment.model_folder("vote")


def test_correct_votes_as_the_run_does(experiment):
    (test,), folders = experiment.profile.tests, [experiment.model_folder(s) for s in ("base", "other")]
    sources, voted = [e.source for e in experiment.corpus(test)], experiment.outputs(test, "vote")
    assert all(output.startswith("He goes home") for output in voted)
    for corrector in (Corrector(experiment.out, "vote", beam=2), Corrector(folders, "vote", beam=2)):
        assert [name for found in corrector.located for name in found.indexed.folders] == list(
            map(str, folders)
        )
        # The run scores what the models wrote, wrong numbers too. A writer's numbers stay as they are.
        kept = [source.replace("go", "goes") for source in sources]
        assert [line.text for line in corrector.corrections(sources)] == kept
    assert [found.name for found in Corrector(experiment.out).located] == [str(folders[0])]


def test_one_model_is_no_vote_and_a_vote_is_no_model(experiment, tmp_path):
    with pytest.raises(GecError, match="cannot vote alone"):
        Corrector(experiment.model_folder(), "vote")
    with pytest.raises(GecError, match="a folder holds one model"):
        export(experiment.out, tmp_path / "out", "vote")


def test_a_partner_s_folder_is_relative_to_the_profile_and_it_may_keep_the_stages_rates(tmp_path):
    (tmp_path / "weights").mkdir()
    (tmp_path / "mine.toml").write_text('extends = "smoke"\n[[partners]]\nname = "a"\nmodel.name = "weights"')
    profile = load_profile(tmp_path / "mine.toml")
    own = Experiment(profile).builder("a").profile
    assert (own.model.name, own.base) == (str(tmp_path / "weights"), profile.base)


def test_a_partner_may_read_fewer_sentences_than_the_base_model():
    profile = make_profile(extends="smoke", partners=[OTHER | {"max_sentences": 7}])
    assert {stage.max_sentences for stage in Experiment(profile).builder("other").profile.base} == {7}
    assert 7 not in {stage.max_sentences for stage in profile.base}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"partners": [{"name": "other"}]}, "needs the key 'model'"),
        ({"partners": [OTHER | {"model": "t5-small"}]}, "partners.model must be a table"),
        ({"partners": ["t5-small"]}, "partners must be a table"),
        ({"partners": [OTHER | {"name": "../a"}]}, "a name is up to 60"),
        ({"partners": [OTHER, OTHER]}, "the name other is taken"),
        *(({"partners": [OTHER | {"name": n}]}, "is taken") for n in ("base", "vote", "dm", "a-ensemble")),
        ({"partners": [OTHER], "systems": {"other": {"method": "ce"}}}, "the name other is taken"),
        ({"partners": [OTHER], "systems": {"vote": {"method": "ce"}}}, "takes that name"),
    ],
)
def test_a_bad_partner_stops_at_once(keys, message):
    with pytest.raises(GecError, match=message):
        make_profile(extends="smoke", **keys)


def test_train_makes_the_partner_and_the_vote(experiment, tmp_path, capsys):
    assert (
        main(["train", "--profile", str(experiment.out.with_name("mine.toml")), "--out", str(tmp_path)]) == 0
    )
    assert [line.split("\t")[0] for line in capsys.readouterr().out.splitlines()] == ["base", "other", "vote"]
