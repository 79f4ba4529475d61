"""A profile's [[partners]], from its file to their vote on a writer's text."""

import shutil

import pytest

from gec_eb_lib.cli.main import main
from gec_eb_lib.correcting import Corrector, export
from gec_eb_lib.errors import GecError
from gec_eb_lib.experiment import Experiment, evaluation
from gec_eb_lib.experiment.builder import build
from gec_eb_lib.experiment.plan import open_workspace
from gec_eb_lib.profiles import load_profile, make_profile
from gec_eb_lib.profiles.checks import check_profile
from gec_eb_lib.report import best_recipe, write_report
from gec_eb_lib.results import Results
from gec_eb_lib.runtime.hardware import Hardware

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


def test_votes_under_an_earlier_rule_are_set_aside_and_the_voters_kept(experiment, tmp_path, monkeypatch):
    shutil.copytree(experiment.out.parent, tmp_path, dirs_exist_ok=True)
    before = experiment.results().scores
    monkeypatch.setattr(evaluation, "VOTE_VERSION", evaluation.VOTE_VERSION + 1)
    results = Experiment(tmp_path / "mine.toml", tmp_path / "run").results()
    assert {system for _, system, _ in results.scores} == {"base", "other"}
    (earlier,) = (tmp_path / "run/earlier-results").iterdir()
    assert Results.load(earlier).scores == before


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
        ({"partners": [OTHER], "votes": {"two": ["base", "othr"]}}, "votes.two: .*did you mean 'other'"),
        ({"partners": [OTHER], "votes": {"two": ["base", "base"]}}, "two or more voters, each once"),
        ({"partners": [OTHER], "votes": {"two": "base"}}, "two or more voters"),
        ({"partners": [OTHER], "votes": {"other": ["base", "other"]}}, "the name other is taken"),
        ({"partners": [OTHER], "systems": {"vote": {"method": "ce"}}}, "takes that name"),
    ],
)
def test_a_bad_partner_stops_at_once(keys, message):
    with pytest.raises(GecError, match=message):
        make_profile(extends="smoke", **keys)


def test_a_partner_s_own_stages_count_as_training_data(tmp_path):
    stages = [{"corpora": ["sample.test"]}, {"epochs": 3}]
    profile = make_profile(extends="smoke", partners=[OTHER | {"base": stages, "learning_rate": 0.5}])
    own = build(profile.system("other"), open_workspace(profile, tmp_path, Hardware())).profile.base
    assert [(stage.corpora, stage.epochs, stage.learning_rate) for stage in own] == [
        (("sample.test",), 1, 0.5),
        (("sample.train",), 3, 0.5),
    ]
    with pytest.raises(GecError, match=r"models learn from sample\.test"):
        check_profile(profile)


def test_a_profile_s_own_data_replaces_that_of_an_inherited_partner(experiment, tmp_path):
    partner = 'partners = [{ name = "a", model = {}, base = [{ corpora = ["sample.dev"] }] }]'
    (tmp_path / "parent.toml").write_text(f'extends = "smoke"\n{partner}')
    child = make_profile(
        extends=tmp_path / "parent.toml", data={"train": experiment.out.with_name("pairs.tsv")}
    )
    assert [stage.corpora for stage in child.partners[0].stages(child.base)] == [("own-train.base",)]
    assert "sample.dev" not in child.used_corpora


def test_new_partners_do_away_with_the_votes_among_the_old(tmp_path):
    partner = 'partners = [{ name = "a", model = {} }]\nvotes.pair = ["base", "a"]'
    (tmp_path / "parent.toml").write_text(f'extends = "smoke"\n{partner}')
    assert list(make_profile(extends=tmp_path / "parent.toml").voters) == ["vote", "pair"]
    assert make_profile(extends=tmp_path / "parent.toml", partners=[OTHER]).voters == {
        "vote": ("base", "other")
    }


@pytest.mark.parametrize(
    ("keys", "systems"),
    [
        ({}, ["base", "a", "pair", "vote"]),
        ({"partners": []}, ["base"]),
        ({"partners": [OTHER]}, ["base", "vote"]),
        ({"partners": [OTHER | {"name": "a"}]}, ["base", "a", "vote"]),
        ({"partners": [OTHER], "votes": {"pair": ["base", "other"]}}, ["base", "pair", "vote"]),
    ],
)
def test_an_inherited_recipe_keeps_the_steps_that_new_partners_allow(tmp_path, keys, systems):
    steps = ", ".join(f'{{ label = "{name}", system = "{name}" }}' for name in ("base", "a", "pair", "vote"))
    partner = 'partners = [{ name = "a", model = {} }]\nvotes.pair = ["base", "a"]'
    (tmp_path / "parent.toml").write_text(f'extends = "smoke"\n{partner}\nrecipe = [{steps}]')
    assert [step.system for step in make_profile(extends=tmp_path / "parent.toml", **keys).recipe] == systems


def test_extracted_edits_are_scored_apart_but_decoded_once(experiment, tmp_path):
    shutil.copytree(experiment.out.parent, tmp_path, dirs_exist_ok=True)
    # The annotator's span has three words that stay as they are, which is more than M2 will match.
    edit = "A 0 5|||R|||He goes home 1 .|||REQUIRED|||-NONE-|||0"
    (tmp_path / "gold.m2").write_text(f"S He go home 1 .\n{edit}\n")
    sets = 'corpora = { own = { files = "gold.m2" }, afresh = { files = "gold.m2", extract_edits = true } }'
    (tmp_path / "mine.toml").write_text(f'{PROFILE}extra_tests = ["own", "afresh"]\n{sets}')
    made = Experiment(tmp_path / "mine.toml", tmp_path / "run")
    made.measure_recipe()
    vote, scores = made.builder("vote"), made.results().scores
    assert vote.outputs(0, "own").folder == vote.outputs(0, "afresh").folder
    (testing,) = (step for step in made.builder("other").steps(0) if step.decoded)
    assert len({"own", "afresh"} & set(testing.decoded)) == 1
    assert [scores[test, "vote", 0].summary()["tp"] for test in ("own", "afresh")] == [0, 1]


def test_a_named_vote_is_of_its_voters_alone(experiment, tmp_path):
    shutil.copytree(experiment.out.parent, tmp_path, dirs_exist_ok=True)
    brief = '{ name = "brief", model = { vocabulary_size = 50 }, base = [{ max_updates = 1 }] }, '
    profile = PROFILE.replace("partners = [", "partners = [" + brief).replace('"vote"', '"pair"')
    (tmp_path / "mine.toml").write_text(profile + 'votes = { pair = ["other", "brief"] }')
    made = Experiment(tmp_path / "mine.toml", tmp_path / "run")
    made.measure_recipe()
    results = made.results()
    assert len(results.histories["brief", 0].logs["updates"]) == 1
    seconds = sum(results.histories[name, 0].seconds for name in ("other", "brief"))
    assert best_recipe(results).frame.minutes.iloc[-1] == pytest.approx(seconds / 60)
    (found,) = Corrector(made.out, "pair", beam=2).located
    assert found.indexed.folders == tuple(str(made.model_folder(name)) for name in ("other", "brief"))
    assert made.profile.voters["vote"] == ("base", "brief", "other")


def test_stages_that_models_share_are_one_step_and_count_once(experiment, tmp_path):
    shutil.copy(experiment.out.with_name("pairs.tsv"), tmp_path)
    model, first = {"name": str(experiment.model_folder("base"))}, {"batch_tokens": 64, "epochs": 3}
    partners = [
        {"name": "short", "model": model, "base": [first]},
        {"name": "fork", "model": model, "base": [first, first | {"dropout": 0.1}]},
    ]
    keys = {"model": model, "base": [first, first], "partners": partners}
    data = {"train": str(tmp_path / "pairs.tsv")}
    profile = make_profile(extends=experiment.out.with_name("mine.toml"), data=data, **keys)
    made = Experiment(profile, tmp_path / "run")
    steps = made.builder("vote").steps(0)
    training = list({step.label: step for step in steps if step.training}.values())
    assert [step.needs for step in training] == [("initial model",), *[(training[0].label,)] * 2]
    assert made.builder("short").steps(0)[-1].needs == (training[0].label,)
    assert made.builder("short").training(0)[0].folder in [each.folder for each in training[0].artifacts()]

    made.measure_recipe()
    for name in ("short", "fork"):
        made.measure_controls(name, 0)
    results = made.results()
    seconds = [results.histories[name, 0].seconds for name in ("short", "base", "fork")]
    assert seconds[0] > 0 and best_recipe(results).frame.minutes.iloc[-1] == pytest.approx(sum(seconds) / 60)


def test_train_makes_the_partner_and_the_vote(experiment, tmp_path, capsys):
    assert (
        main(["train", "--profile", str(experiment.out.with_name("mine.toml")), "--out", str(tmp_path)]) == 0
    )
    assert [line.split("\t")[0] for line in capsys.readouterr().out.splitlines()] == ["base", "other", "vote"]
