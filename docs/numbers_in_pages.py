"""Writes the tables and figures of the README and the manual from the published results.

    python docs/numbers_in_pages.py

In a page, what stands between <!-- NAME --> and <!-- end --> is what the function NAME returns.
"""

import re
from functools import cache
from pathlib import Path
from statistics import fmean

from gec_eb_lib.report import best_recipe, claims, controls
from gec_eb_lib.report.exhibits import CAO_FIGURES, CAO_TABLES, DIFFTAG
from gec_eb_lib.report.extras.decomposition import HALF, part_rows
from gec_eb_lib.report.score_rows import interval_text, measured_rows
from gec_eb_lib.report.selection import METHODS, paper
from gec_eb_lib.report.table import signed
from gec_eb_lib.results import Results
from gec_eb_lib.scoring import compare
from gec_eb_lib.systems import LABELS, base_seed_of, in_order

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TESTS = {"conll14": "CoNLL-2014", "bea.dev": "BEA-2019 dev"}
NAMES = LABELS | {"base": "before fine-tuning"}


@cache
def published(name):
    return Results.load(name)


def table(heads, rows):
    lines = [heads, ["---"] * len(heads), *rows]
    return "\n\n" + "\n".join(f"| {' | '.join(cells)} |" for cells in lines) + "\n\n"


def triple(row):
    marks = row.get("marks", "").replace("*", r"\*")
    return "{precision:.1f} / {recall:.1f} / **{f:.1f}**".format(**row) + marks


def gain(row, column):
    return (
        f"{signed(row[column])} {interval_text(row, column)}"
        if row.get(column, "") == row.get(column)
        else ""
    )


def difference(ours, theirs):
    found = compare(ours, theirs)
    return "{} [{}, {}]".format(*(signed(100 * value) for value in (found.difference, *found.interval)))


def scores_of(run, systems):
    by_test = [measured_rows(published(run), test) for test in TESTS]
    return [[NAMES[system], *(triple(rows[system]) for rows in by_test)] for system in systems]


@cache
def replicated(test):
    return measured_rows(published("replication"), test)


def table3():
    reported, rows = paper()["table3"]["test_sets"]["conll14"]["systems"], []
    for system in in_order([*NAMES, HALF]):
        own = [replicated(test)[system] for test in TESTS]
        label = NAMES.get(system, own[0]["system"])
        theirs = triple(reported[system]) if system in reported else ""
        gains = " / ".join(signed(row["vs_ce"], 1) for row in own if "vs_ce" in row)
        rows.append([label, str(own[0]["seeds"]), *map(triple, own), gains, theirs])
    measured = [f"measured: {label}" for label in TESTS.values()]
    return table(["system", "replicates", *measured, "minus CE", "reported by the paper: CoNLL-2014"], rows)


def in_words(row):
    text = "{vs_ce:+.1f} points (95% interval {vs_ce_low:+.1f} to {vs_ce_high:+.1f})".format(**row)
    return text.replace("-", "−")


def dm_minus_ce(run="replication"):
    return in_words(measured_rows(published(run), "conll14")["dm"])


def dm_minus_ce_on_bea():
    return in_words(replicated("bea.dev")["dm"])


@cache
def parts():
    """By part, and then by test set."""
    found = {}
    for row in part_rows(published("replication"), score_only=True):
        found.setdefault(row["part"], {})[row["test_set"]] = row
    return found


def parts_in_words():
    less, candidates, reweighting, *_ = (signed(own["conll14"]["difference"], 1) for own in parts().values())
    return (
        f"{less} from less smoothing, {candidates} from the candidates and {reweighting} from the reweighting"
    )


def parts_with_verdicts():
    rows = [
        [part, *(f"{gain(own[test], 'difference')}, {own[test]['verdict']}" for test in TESTS)]
        for part, own in parts().items()
    ]
    return table(["part", *TESTS.values()], rows)


def win_ratio_over_ce(system):
    ratios = [
        each.wins / each.n_tokens
        for each in published("replication").win_ratios
        if (each.model_b, each.model_a, each.scope) == (system, "ce", "all")
    ]
    return f"{100 * fmean(ratios):.0f}%"


def win_ratio_of_dm():
    return win_ratio_over_ce("dm")


def win_ratio_of_half_smoothing():
    return win_ratio_over_ce(HALF)


def verdicts():
    found = claims(published("replication")).frame.groupby("claim", sort=False).claim_verdict.first()
    rows = [[verdict, ". ".join(own.index) + "."] for verdict, own in found.groupby(found, sort=False)]
    rows.sort(key=lambda row: ("reproduced" not in row[0], "not" in row[0]))
    return table(["[verdict](figures/claims.md)", "the paper's claims"], rows)


def laptop_dm_minus_ce():
    return dm_minus_ce("laptop")


def laptop_scores():
    return table(["system", *TESTS.values()], scores_of("laptop", NAMES))


def short_dm_minus_ce():
    return dm_minus_ce("laptop-short")


def short_scores():
    return table(["system", *TESTS.values()], scores_of("laptop-short", ("base", "ce", "da", "dm")))


def best_scores():
    last = best_recipe(published("best")).frame.groupby("test_set").last()
    scores = " and ".join(f"**{last.f[test]:.1f}** on {label}" for test, label in TESTS.items())
    return f"{scores}, after {last.minutes.max():.0f} core-minutes of training"


def second_base_model():
    rows = []
    for test, label in TESTS.items():
        for processor, run in {"AMD": "laptop", "Intel": "laptop-intel"}.items():
            ce, *others = (
                [published(run).scores[test, name, seed] for seed in (2, 3)] for name in ("ce", "da", "dm")
            )
            mean = f"{100 * fmean(score.value for score in ce):.1f}"
            rows.append([processor, label, mean, *(difference(scores, ce) for scores in others)])
    return table(["processor", "test set", "CE", "DA minus CE", "DM minus CE"], rows)


def tuning_scores(run, system):
    return published(run).scores["wi.held-out", system, 1], published(run).dev_scores["conll13", system, 1]


def learning_rates():
    rows = []
    grids = {
        method: [
            tuning_scores("study-rates", system) for system in (f"{method}-low", method, f"{method}-high")
        ]
        for method in METHODS
    }
    best = {
        method: max(grid, key=lambda both: both[0].value + both[1].value) for method, grid in grids.items()
    }
    for method, grid in grids.items():
        cells = [" / ".join(f"{100 * score.value:.1f}" for score in both) for both in grid]
        cells = [
            f"**{cell}**" if both is best[method] else cell for cell, both in zip(cells, grid, strict=True)
        ]
        gains = (difference([own], [ce]) for own, ce in zip(best[method], best["ce"], strict=True))
        rows.append([NAMES[method], *cells, " / ".join(gains) * (method != "ce")])
    return table(["method", "7e-5", "2e-4, as in `laptop`", "6e-4", "best minus CE's best"], rows)


def replication_rates():
    rows = []
    for system, rate in {"ce-low": "7e-5", "ce-middle": "2e-4", "ce-high": "6e-4"}.items():
        both = [score.value for score in tuning_scores("study-replication", system)]
        rows.append([rate, *(f"{100 * value:.1f}" for value in (*both, fmean(both)))])
    return table(["rate", *TUNING_SETS.values(), "mean"], rows)


def replication_scores():
    results = published("replication")
    seeds = sorted({seed for _, system, seed in results.scores if system == "dm"})

    def cell(system, seed):
        own = base_seed_of(seed) if system == "base" else seed
        found = [results.scores.get((test, system, own)) for test in TESTS]
        return " / ".join(f"{100 * score.value:.1f}" for score in found) if all(found) else "not run"

    rows = [
        [NAMES.get(system) or results.system(system).label, *(cell(system, seed) for seed in seeds)]
        for system in in_order([*NAMES, *results.systems])
    ]
    return table(["system", *(f"replicate {seed}" for seed in seeds)], rows)


def ukrainian_scores():
    rows = []
    for system, row in measured_rows(published("ukrainian"), "ua-short.test").items():
        spread = f" ± {row['sd']:.1f}" * (row["seeds"] > 1)
        changed = f"{row['changed_percent']:.2f}%" if "changed_percent" in row else ""
        scores = [f"{row['precision']:.1f}", f"{row['recall']:.1f}", f"{row['f']:.1f}{spread}"]
        rows.append([NAMES[system], *scores, gain(row, "vs_ce"), changed])
    return table(
        ["system", "P", "R", "F0.5", "difference from CE, with its 95% interval", "decoder input changed"],
        rows,
    )


def ukrainian_controls():
    rows = controls(published("ukrainian").only(["ce", "da", "dm"])).frame.to_dict("records")
    heads = [
        "system",
        "F0.5 at its best threshold",
        "the same, minus CE's",
        "recall minus CE's, at equal precision",
    ]
    cells = (
        [row["system"], f"{row['best_f']:.1f}", *(gain(row, c) for c in ("best_vs_ce", "equal_vs_ce", "gap"))]
        for row in rows
    )
    return table([*heads, "exposure gap"], cells)


LANGUAGE_MODEL = {
    "untrained": "SmolLM2, untrained",
    "t5-small": "T5-small, 5,000 sentences",
    "base": "SmolLM2, 5,000 sentences",
    "ce": "SmolLM2, 1,000 more with CE",
    "da": "SmolLM2, 1,000 more with DA",
}
TUNING_SETS = {"wi.held-out": "held-out W&I", "conll13": "CoNLL-2013"}


def language_model_scores():
    by_test = [measured_rows(published("language-model"), test) for test in TUNING_SETS]
    rows = [
        [label, *(triple(own[name] | {"marks": ""}) for own in by_test)]
        for name, label in LANGUAGE_MODEL.items()
    ]
    gains = [gain(own["da"], "vs_ce") for own in by_test]
    return table(["model", *TUNING_SETS.values()], [*rows, ["DA minus CE, with its 95% interval", *gains]])


def gallery():
    """Long tables fold away."""
    sections = []
    for name in (*CAO_TABLES, *CAO_FIGURES, "best_recipe", *DIFFTAG):
        if not (path := ROOT / "figures" / f"{name}.md").exists():  # no published run allows it
            continue
        text = path.read_text("utf-8")
        text = re.sub(r"\]\((\w+\.png)\)", r"](../figures/\1)", text)
        if text.count("\n") > 25:
            text = f"<details><summary>The table</summary>\n\n{text}\n</details>\n"
        files = ", ".join(f"[{suffix}](../figures/{name}.{suffix})" for suffix in ("csv", "md", "tex"))
        sections.append(f"## `{name}`\n\nFiles: {files}.\n\n{text}")
    return "\n\n" + "\n".join(sections) + "\n"


def filled(text):
    return re.sub(r"(?s)(<!-- (\w+) -->).*?(<!-- end -->)", lambda m: m[1] + globals()[m[2]]() + m[3], text)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(filled(page.read_text("utf-8")), "utf-8")
