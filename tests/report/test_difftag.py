from dataclasses import replace

import pytest

from gec_eb_lib import report
from gec_eb_lib.difftag.measures import GROUPS
from gec_eb_lib.results import Results
from gec_eb_lib.results.records import TagMeasures
from gec_eb_lib.scoring.scores import Score, Signature

GRID = [[0.0, 1, 0, 9], [0.5, 4, 4, 6], [1.0, 5, 15, 5]]
COUNTS = dict.fromkeys(GROUPS, [0, 0, 0]) | {"articles": [1, 1, 4]}
RUN = TagMeasures("Test", "Dev", 0.5, GRID, 0.6, [2, 1, 3], COUNTS, 100, 90.0)


def results_of(**runs):
    results = Results("made-up", "Invented counts.")
    for name, row in runs.items():
        key = ("test", name.replace("_", "+"), 1)
        results.scores[key] = Score(Signature("m2", "gold", "annotated", "none", ""), ((row,),) * 5)
        results.tag_measures[key] = replace(RUN, bias=None, grid=[]) if name == "smt" else RUN
    return results


@pytest.fixture
def results():
    return results_of(smt=(1, 1, 1), ce_tags=(1, 0, 0), word_bi=(1, 0, 4), word=(1, 3, 4))


def test_the_systems_by_hand(results):
    frame = report.difftag_systems(results).frame.set_index("system")
    assert list(frame.index) == ["WORD", "WORD+BI", "SMT", "CE, tags"]
    row = frame.loc["WORD+BI"]
    numbers = (row.right, row.precision, row.recall, row.f, row.gleu, row.detection_f1, row.minutes)
    assert numbers == pytest.approx((5, 100, 20, 500 / 9, 60, 50, 1.5))
    assert (row.against, row.vs) == ("WORD", pytest.approx(500 / 9 - 500 / 21))


def test_the_bias_table_keeps_the_paper_s_rows_apart(results):
    frame = report.difftag_bias(results).frame.query("system == 'WORD+BI'")
    best = frame.query("best == 1").set_index("origin")
    assert best.bias.to_dict() == {"measured": 0.5, "reported": 0.7}
    assert best.f.to_dict() == pytest.approx({"measured": 100 * 5 / 10.5, "reported": 33.14})
    recall = report.difftag_bias_curve(results).axes[1]
    assert [list(line.get_ydata()) for line in recall.lines[1:]] == [pytest.approx([10, 40, 50])] * 3


def test_no_edits_have_no_precision(results):
    results.tag_measures["test", "word", 1] = replace(RUN, grid=[[0.0, 0, 0, 10]])
    table = report.difftag_bias(results)
    assert table.frame.query("system == 'WORD'").precision.isna().all() and "nan" not in table.text()


def test_a_group_with_no_gold_has_no_score(results):
    scores = report.difftag_frequency(results).frame.query("system == 'SMT'").set_index("group").f
    assert scores.dropna().to_dict() == pytest.approx({"articles": 100 * 1.25 / 3.25})


def test_a_report_of_the_second_paper_alone_skips_only_what_it_must(tmp_path):
    results_of(smt=(1, 1, 1)).save(tmp_path / "results")
    with pytest.warns(UserWarning) as caught:
        paths = report.write_report(Results.load(tmp_path), tmp_path / "figures")
    assert all("skipped difftag_bias" in str(warning.message) for warning in caught)
    assert {path.stem for path in paths} == {"difftag_systems", "difftag_frequency", "numbers", "report"}
