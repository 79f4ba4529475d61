"""The figures that the README and the manual quote are those of the committed results."""

import re
from functools import cache
from pathlib import Path
from statistics import fmean

import pandas as pd
import pytest

from gec_eb_lib.analysis.equal_precision import at_equal_precision, best_place, curves
from gec_eb_lib.profiles import load_profile
from gec_eb_lib.report.extras.sweeps import swept
from gec_eb_lib.report.score_rows import measured_rows
from gec_eb_lib.report.selection import system_label
from gec_eb_lib.results import Results
from gec_eb_lib.runtime.files import shipped
from gec_eb_lib.scoring import compare

ROOT = Path(__file__).parents[1]


@cache
def committed(run):
    return Results.load(shipped("data", "results", run))


def test_the_readme_gives_the_last_row_of_the_best_recipe():
    section = (ROOT / "README.md").read_text("utf-8").split("## The best corrector")[1].split("\n## ")[0]
    last = pd.read_csv(ROOT / "figures" / "best_recipe.csv").groupby("test_set", sort=False).last()
    assert re.findall(r"\*\*(.*?)\*\*", section) == [f"{score:.1f}" for score in last.f]
    assert f"{last.minutes.max():.0f} minutes" in section


def test_the_readme_s_answer_on_caution_is_that_of_the_controls():
    answer = (ROOT / "README.md").read_text("utf-8").split("more than caution?**")[1].split("\n\n")[0]
    rows = pd.read_csv(ROOT / "figures" / "controls.csv").set_index(["test_set", "system"])
    measured = rows.loc["bea.dev"].loc[["DA", "DM"], ["equal_vs_ce", "equal_vs_ce_low", "equal_vs_ce_high"]]
    quoted = re.findall(r"[-+]\d+\.\d+", answer.replace("−", "-"))
    assert quoted == [f"{value:+.2f}" for value in measured.to_numpy().flat]


@pytest.mark.parametrize(("page", "run"), [("README.md", "laptop"), ("docs/results.md", "laptop-short")])
def test_a_page_s_scores_are_those_of_its_run(page, run):
    text, results = (ROOT / page).read_text("utf-8"), committed(run)
    conll, bea = (measured_rows(results, test) for test in ("conll14", "bea.dev"))
    for system in ("base", *load_profile(run).methods):
        label = "before fine-tuning" if system == "base" else conll[system]["system"]
        cells = [
            "{precision:.1f} / {recall:.1f} / **{f:.1f}**{marks}".format(**rows[system])
            for rows in (conll, bea)
        ]
        assert f"| {label} | {' | '.join(cells)} |" in text
    gain = "DM minus CE is {vs_ce:+.1f} points (95% interval {vs_ce_low:+.1f} to {vs_ce_high:+.1f})"
    assert gain.format(**conll["dm"]) in text.replace("−", "-")


def test_table_3_s_runs_share_a_base_model():
    runs = committed("laptop").runs
    profile = load_profile("laptop")
    bases = {runs[system, seed]["base_weights"] for system in profile.methods for seed in profile.seeds}
    assert bases == {runs["base", 0]["weights"]}


def test_the_grid_starts_from_table_3_s_base_model():
    grid, table_3 = (committed(run).runs for run in ("study-rates", "laptop"))
    bases = {grid[system, 1]["base_weights"] for system in load_profile("study-rates").methods}
    assert bases == {table_3["base", 0]["weights"]}


def test_table_2_s_ensemble_is_of_table_3_s_models():
    runs = committed("laptop").runs
    members = [member["weights"] for member in runs["dm-ensemble", 0]["members"]]
    assert members == [runs["dm", seed]["weights"] for seed in (1, 2, 3)]


def shown(found):
    return "{:+.2f} [{:+.2f}, {:+.2f}]".format(*(100 * v for v in (found.difference, *found.interval)))


@pytest.mark.parametrize(("processor", "run"), [("AMD", "laptop"), ("Intel", "laptop-intel")])
def test_the_page_on_a_second_base_model_gives_its_runs(processor, run):
    results = committed(run)
    systems, seeds = ("ce", "da", "dm"), (2, 3)
    records = [results.runs[system, seed] for system in systems for seed in seeds]
    assert len({record["base_weights"] for record in records}) == 1
    assert all(processor.lower() in record["hardware"].lower() for record in records)

    text = (ROOT / "docs/results.md").read_text("utf-8").replace("−", "-")
    for test in ("conll14", "bea.dev"):
        ce, *others = ([results.scores[test, system, seed] for seed in seeds] for system in systems)
        cells = [processor, results.test_sets[test].label, f"{100 * fmean(s.value for s in ce):.1f}"]
        cells += [shown(compare(scores, ce)) for scores in others]
        assert f"| {' | '.join(cells)} |" in text


@pytest.mark.parametrize("method", load_profile("laptop").methods)
def test_the_study_s_grid_is_that_of_its_runs(method):
    results = committed("study-rates")

    def grid(name):
        systems = (f"{name}-low", name, f"{name}-high")
        return [(results.scores["wi.held-out", s, 1], results.dev_scores["conll13", s, 1]) for s in systems]

    def best(name):
        return max(grid(name), key=lambda scores: fmean(score.value for score in scores))

    cells = [system_label(method)]
    for scores in grid(method):
        cell = " / ".join(f"{100 * score.value:.1f}" for score in scores)
        cells.append(f"**{cell}**" if scores == best(method) else cell)
    if method != "ce":
        pairs = zip(best(method), best("ce"), strict=True)
        cells.append(" / ".join(shown(compare([own], [ce])) for own, ce in pairs))
    assert f"| {' | '.join(cells)} |" in (ROOT / "docs/study.md").read_text("utf-8").replace("−", "-")


def gain_at_equal_precision(own, other):
    both = curves({"own": [own], "other": [other]})
    _, recall, baseline = at_equal_precision(both["own"], both["other"])
    return recall.against(baseline)


def gain_at_best_thresholds(own, other):
    return compare([own[best_place(own)]], [other[best_place(other)]])


def test_the_leads_that_were_not_kept_are_those_of_their_runs():
    results = committed("study-leads")
    systems = {system_label(system, results.labels): system for _, system, _ in results.scores}
    section = (ROOT / "docs/results.md").read_text("utf-8").split("## Leads that")[1].split("\n## ")[0]
    rows = [line.strip("| ").split(" | ") for line in section.replace("−", "-").splitlines() if "] |" in line]
    assert {label for lead, _, baseline, *_ in rows for label in (lead, baseline)} == set(systems)

    for lead, _, baseline, *cells in rows:
        for cell, on_dev in zip(cells, (False, True), strict=True):
            own, other = (swept(results, "wi.held-out", systems[s], 1, on_dev) for s in (lead, baseline))
            gain = gain_at_equal_precision if baseline == "DM" else gain_at_best_thresholds
            assert cell == shown(gain(own, other))
