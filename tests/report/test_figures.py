from dataclasses import replace

import matplotlib
import pytest
from matplotlib.figure import Figure

from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.report import NothingToShow, figure2, figure3, learning_curves, save_figure, write_report
from gec_eb_lib.report.cao.figure2 import figure2_rewards
from gec_eb_lib.report.cao.figure3 import buckets, figure3_differences
from gec_eb_lib.results import Results
from gec_eb_lib.results.records import History, TestSet
from gec_eb_lib.runtime.ownership import write_files
from gec_eb_lib.systems import LABELS


def scorer_history(first_rank_by_update):
    rows = [
        {"update": update, "probabilities": [p, 1 - p], "rewards": [0.3, -0.1]}
        for update, p in first_rank_by_update.items()
    ]
    return History(1.0, {"scorer": rows})


def marked_lines(axes):
    return [line for line in axes.lines if line.get_marker() != "None"]


def test_figure2_shows_the_mean_and_range_of_seeds_that_log_at_different_updates():
    histories = {
        ("dm", 1): scorer_history({0: 0.5, 10: 0.3}),
        ("dm", 2): scorer_history({0: 0.5, 20: 0.7}),  # 0.6 at update 10
    }
    (top,), (bottom,) = (make(Results("p", histories=histories)).axes for make in (figure2, figure2_rewards))
    first, second = marked_lines(top)
    assert first.get_xydata().ravel().tolist() == pytest.approx([0, 0.5, 10, 0.45])
    assert second.get_ydata().tolist() == pytest.approx([0.5, 0.55])
    band = top.collections[0].get_paths()[0].vertices[:, 1]
    assert (band.min(), band.max()) == pytest.approx((0.3, 0.6))
    assert [line.get_ydata()[-1] for line in marked_lines(bottom)] == pytest.approx([0.3, -0.1])


def test_figure3_scores_each_bucket_and_gives_its_size(make_score):
    scores = {
        ("t", "ce", 1): make_score([(1, 0, 0), (0, 1, 1), (1, 1, 1)]),
        ("t", "dm", 1): make_score([(1, 0, 0), (1, 0, 0), (0, 0, 2)]),
    }
    results = Results("p", test_sets={"t": TestSet("T", "m2", [3, 14, 57], [1, 1, 2])}, scores=scores)
    (by_length, by_edits), (gains, _) = figure3(results).axes, figure3_differences(results).axes
    assert by_length.get_position().x1 < by_edits.get_position().x0
    assert [list(line.get_ydata()) for line in marked_lines(by_length)] == [[50, 50], [100, 0]]
    assert list(marked_lines(gains)[0].get_ydata()) == [50, -50]
    assert [label.get_text() for label in gains.get_xticklabels()] == ["≤14\n(2)", ">56\n(1)"]
    drawn = figure3(results).frame.query("panel == 1")
    assert drawn[["series", "x", "y"]].to_numpy().tolist() == [
        ["CE", "≤14", 50],
        ["CE", ">56", 50],
        ["DM", "≤14", 100],
        ["DM", ">56", 0],
    ]
    with pytest.raises(NothingToShow, match="no system 'da'"):
        figure3(results, ["ce", "da"])
    with pytest.raises(GecError, match="not of the same sentences"):
        figure3(replace(results, test_sets={"t": TestSet("T", "m2", [3], [1])}))


def test_buckets_end_as_the_papers_do_and_narrow_for_short_sentences():
    assert buckets([0, 2, 3, 8, 9, 30], 2) == {"≤2": [0, 1], "3–4": [2], "7–8": [3], ">8": [4, 5]}
    assert buckets([4, 5, 20], 14) == {"≤4": [0], "5–8": [1], ">16": [2]}
    assert buckets([0, 1, 2], 2) == {"≤1": [0, 1], "2": [2]}
    assert buckets([0, 0], 2) == {"≤1": [0, 1]}


def test_a_systems_name_is_not_read_as_mathematics():
    name = r"_a $\nonsense$"
    figure = learning_curves({(name, 1): History(1.0, {"updates": [{"update": 1, "loss": 2.0}]})})
    assert [text.get_text() for text in figure.legends[0].get_texts()] == [name]
    assert figure._repr_png_()[0].startswith(b"\x89PNG")


def test_files_are_the_same_whatever_the_date_or_earlier_drawing(results, tmp_path, monkeypatch):
    first = save_figure(figure2(results), tmp_path / "a", "figure")
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    figure = figure2(results)
    figure._repr_png_()
    second = save_figure(figure, tmp_path / "b", "figure")
    assert [path.suffix for path in first] == [".pdf", ".png", ".svg", ".csv", ".md", ".tex"]
    assert [path.read_bytes() for path in first] == [path.read_bytes() for path in second]
    pdf = first[0].read_bytes()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf


def test_a_figure_follows_the_user_s_settings_and_leaves_them_as_they_were(results):
    theirs = {"font.size": 13, "axes.spines.top": True, "axes.prop_cycle": matplotlib.cycler(color=["red"])}
    with matplotlib.rc_context(theirs):
        before = dict(matplotlib.rcParams)
        figure = figure2(results, size=(7, 3))
        assert dict(matplotlib.rcParams) == before
    (axes,) = figure.axes
    assert (axes.xaxis.label.get_size(), axes.lines[0].get_color()) == (13, "red")
    assert figure.get_size_inches().tolist() == [7, 3]
    assert (
        figure2(results).axes[0].xaxis.label.get_size()
        < figure2(results, style="slide").axes[0].xaxis.label.get_size()
    )


def test_a_figure_goes_onto_the_user_s_axes(results):
    theirs = Figure()
    first, second, third = theirs.subplots(3)
    assert figure2(results, ax=first) is theirs and len(marked_lines(first)) == 5
    figure3(results, ax=second)  # which is divided
    assert [axes.get_xlabel() for axes in theirs.axes[-2:]] == ["Source length in tokens", "Gold edits"]
    assert not third.lines and "sentence length" in theirs.caption.title
    with pytest.raises(GecError, match="2 panels, and `ax` has 3"):
        figure3(results, ax=Figure().subplots(3))


@pytest.mark.parametrize("make", [figure2, figure3])
def test_the_notice_is_in_the_caption_and_not_in_the_picture(make, results, tmp_path):
    figure = make(results)
    *_, markdown, latex = save_figure(figure, tmp_path, "mine")
    assert all(results.notice in path.read_text("utf-8") for path in (markdown, latex))
    assert not figure.texts and not any(axes.texts for axes in figure.axes)
    inches = figure.get_tightbbox()
    assert min(inches.min) >= 0 and all(inches.max <= figure.get_size_inches())


def test_many_long_names_fit_the_page_and_differ_without_colour(make_results, notes_of):
    names = ("ce", *(f"Моя дуже довга назва системи, that goes on and on, {n}" for n in range(7)))
    results = make_results(seeds=(1,), systems=names, n_sentences=30)
    by_bucket = figure3(results)
    assert "Not shown: Моя" in notes_of(by_bucket)
    for figure in (by_bucket, learning_curves(results.histories)):
        inches = figure.get_tightbbox()
        assert inches.x0 >= 0 and inches.x1 <= figure.get_figwidth() <= 16.1 / 2.54
        for axes in figure.axes:
            markers = [line.get_marker() for line in marked_lines(axes)]
            assert len(set(markers)) == len(markers) <= 5
            assert not figure.legends[0].get_window_extent().overlaps(axes.bbox)


@pytest.mark.parametrize(("own", "n_shown"), [(("x",), 5), (("x", "y"), 4)])
def test_figure3_adds_other_systems_to_the_papers_only_if_all_fit(make_results, own, n_shown):
    results = make_results(seeds=(1,), systems=("ce", "rn-sent", "da", "dm", *own), n_sentences=30)
    shown = [text.get_text() for text in figure3(results).legends[0].get_texts()]
    assert sorted(shown) == ["CE", "DA", "DM", "RN-Sent", "x", "y"][:n_shown]


def test_each_of_the_paper_s_systems_has_a_colour_of_its_own():
    history = History(1.0, {"updates": [{"update": 1, "loss": 0.5}, {"update": 2, "loss": 0.4}]})
    figure = learning_curves({(system, 1): history for system in LABELS})
    assert len({line.get_color() for line in figure.legends[0].get_lines()}) == 9


def test_the_report_makes_what_it_can_and_names_the_rest(results, tmp_path):
    write_files({tmp_path / "figure2.png": b"of earlier results"})
    with pytest.warns(GecWarning) as caught:
        paths = write_report(Results("p", density=results.density), tmp_path)
    assert not (tmp_path / "figure2.png").exists()
    assert [path.stem for path in paths] == ["claims"] * 3 + ["claims_checks"] * 3 + ["table5"] * 3 + [
        "report"
    ]
    assert "table7: Table 7 needs win ratios" in paths[-1].read_text(encoding="utf-8")
    assert [str(warning.message).split(".")[0] for warning in caught] == [
        "skipped table3",
        "skipped table7",
        "skipped table13",
        "skipped table2",
        "skipped table8",
        "skipped controls",
        "skipped figure2",
        "skipped figure3",
        "skipped learning_curves",
        "skipped precision_recall",
        "skipped exposure_by_distance",
    ]


def test_learning_curves_do_not_claim_seeds_that_a_system_lacks(make_results, notes_of):
    histories = make_results(seeds=(1, 2, 3), systems=("ce", "da"), n_sentences=30).histories
    assert "The mean of 3 seeds" in notes_of(learning_curves(histories))
    fewer = {run: history for run, history in histories.items() if run != ("da", 3)}
    assert "The mean of up to 3 seeds" in notes_of(learning_curves(fewer))


@pytest.mark.parametrize(
    ("n_updates", "expected"),
    [
        ({"base": 50, "ce": 4, "mine": 8}, [("Base training", 1), ("Fine-tuning", 2)]),
        ({"ce": 4, "ce-long": 9}, [("Fine-tuning", 1), ("Longer fine-tuning", 1)]),
        (
            dict.fromkeys([*LABELS, "a"], 4),
            [("Base training", 1), ("Fine-tuning", 4), ("Fine-tuning", 4), ("Other systems", 1)],
        ),
    ],
)
def test_long_runs_and_a_crowd_of_systems_get_panels_of_their_own(n_updates, expected):
    histories = {
        (system, 1): History(1.0, {"updates": [{"update": i + 1, "loss": 1.0} for i in range(n)]})
        for system, n in n_updates.items()
    }
    panels = [(axes.get_title(), len(axes.lines)) for axes in learning_curves(histories).axes]
    assert panels == expected
