"""No split of ours leaks, and a leak in a user's own files is refused or reported."""

import csv
import random
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gec_eb_lib.corpora.loading import corpus_digest, load_corpus
from gec_eb_lib.corpora.overlap import joint_places, place, seen_in
from gec_eb_lib.data_summary import SEEN, describe_data
from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.experiment import Experiment
from gec_eb_lib.profiles import make_profile
from gec_eb_lib.profiles.checks import check_profile
from gec_eb_lib.report import table3
from gec_eb_lib.results import Results
from gec_eb_lib.text.examples import Example


def versions(n):
    return [
        (f"She {verb} bus {n} every day.", f"She likes bus {n} every day.")
        for verb in ("like", "liking", "lik")
    ]


@pytest.fixture(autouse=True)
def save(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def save(name, rows, header=("source", "target")):
        with (tmp_path / name).open("w", newline="") as stream:
            csv.writer(stream).writerows([header, *rows])
        return name

    return save


def targets(profile):
    return [{e.target for e in load_corpus(profile.spec(name))} for name in profile.used_corpora]


def test_versions_of_a_sentence_stay_together_across_files(save):
    files = [save(f"{i}.csv", [versions(n)[i] for n in range(200)]) for i in range(3)]
    profile = make_profile(extends="demo", data={"train": files, "dev": "sample.dev"})
    assert [row[SEEN] for row in describe_data(profile) if row["role"] == "test"] == [0, 0, 0]
    before = corpus_digest(profile.spec("own-train-2.test"))
    save("0.csv", versions(0))
    assert corpus_digest(profile.spec("own-train-2.test")) != before


def test_new_rows_move_no_old_one(save):
    rows = [row for n in range(120) for row in versions(n)]
    profile = make_profile(extends="demo", data={"train": save("pairs.csv", rows[::3])})
    before = targets(profile)
    save("pairs.csv", rows[::3] + rows[1::3] + rows[2::3])
    assert targets(profile) == before and sum(map(len, before)) == 120


def test_parts_that_a_profile_names_do_not_leak_either(save):
    name = save("pairs.csv", [row for n in range(120) for row in versions(n)])
    corpora = {"a": {"files": name, "part": [0, 0.3]}, "b": {"files": name, "part": [0.3, 1]}}
    profile = make_profile(corpora=corpora)
    first, second = (load_corpus(profile.spec(part)) for part in "ab")
    assert len(first) + len(second) == 360 and not seen_in(first, second)


def test_a_part_that_is_split_again_gives_the_usual_shares(save):
    name = save("pairs.csv", [versions(n)[0] for n in range(1000)])
    profile = make_profile(extends="demo", data={"train": {"files": name, "part": [0.5, 1]}})
    assert 30 < len(load_corpus(profile.spec(profile.tests[0]))) < 70


sentences = st.builds(
    lambda n, length: " ".join([f"w{n}"] * length), st.integers(0, 8), st.sampled_from([1, 5])
)
examples = st.builds(
    Example, sentences, st.tuples(sentences), document=st.sampled_from([None, "a", "b", "c"])
)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(examples, max_size=12))
def test_rows_in_different_places_share_neither_a_sentence_nor_a_document(rows):
    placed = list(zip(rows, joint_places(rows), strict=True))
    for row, at in placed:
        others = [other for other, elsewhere in placed if elsewhere != at]
        assert not seen_in([row], others)
        assert row.document is None or row.document not in {other.document for other in others}


def test_a_stock_phrase_does_not_chain_all_essays_into_one():
    texts = [(essay, f"essay {essay} has the sentence {n}") for essay in range(50) for n in range(5)]
    texts += [(essay, "I look forward to hearing from you") for essay in range(50)]
    rows = [Example(text, (text,), document=str(essay)) for essay, text in texts]
    places = joint_places(rows)
    assert places[:250] == list(map(place, rows[:250])) and len(set(places[250:])) == 1


def test_the_test_set_under_another_name_cannot_be_learnt_from(save):
    rows, train = (
        [versions(n)[0] for n in range(20)],
        save("pairs.csv", [versions(n)[0] for n in range(50, 90)]),
    )
    test = save("test.csv", rows)
    shuffled = save("dev.csv", [row[::-1] for row in random.Random(0).sample(rows, 18)], ("target", "source"))
    with pytest.raises(GecError, match=r"dev set \(dev.csv\) holds 18 of the 20 sentences of the test set"):
        check_profile(make_profile(extends="demo", data={"train": train, "dev": shuffled, "test": test}))
    with pytest.raises(GecError, match="cannot be reported"):
        check_profile(make_profile(extends="demo", data={"train": save("copy.csv", rows), "test": test}))


def test_overlap_that_remains_is_in_the_results_and_the_caption(save):
    rows = [versions(n)[0] for n in range(40)]
    data = {
        "train": save("a.csv", rows[:20]),
        "dev": save("b.csv", rows[20:30]),
        "test": save("c.csv", rows[17:22] + rows[30:]),
    }
    experiment = Experiment(make_profile(extends="smoke", base=[], data=data), "run", "ce")
    with pytest.warns(GecWarning) as caught:
        experiment.score(experiment.profile.tests[0], "ce", 1)
    assert any("3 of the 15 sentences" in str(warning.message) for warning in caught)
    table3(experiment.results()).save("figures")
    assert [(row["in"], row["n_seen"]) for row in Results.load("run").record.overlap] == [
        ("the training data", 3),
        ("its dev set", 2),
    ]
    (caption,) = [line for line in Path("figures/table3.tex").read_text().split("\n") if r"\caption" in line]
    assert "3 of the 15 sentences of the test set (c.csv) are also in the training data" in caption


def test_a_test_sentence_that_cannot_be_scored_is_found_before_training(save):
    long = " ".join(["word"] * 2600)
    data = {"train": "sample.train", "test": save("test.csv", [*versions(1), (long, long)])}
    with pytest.raises(GecError, match="test.csv, line 5: the sentence has 2,600 tokens"):
        check_profile(make_profile(extends="demo", data=data))
