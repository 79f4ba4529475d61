"""The best recipe: what each step is worth, and what it costs."""

from math import fsum
from statistics import fmean

from gec_eb_lib.analysis.equal_precision import best_place
from gec_eb_lib.errors import NothingToShow
from gec_eb_lib.profiles.partners import all_votes
from gec_eb_lib.profiles.recipe import RecipeStep, default_recipe
from gec_eb_lib.report.choice import Names, choose
from gec_eb_lib.report.ensembles import member_notes
from gec_eb_lib.report.extras.sweeps import swept, thresholds_of
from gec_eb_lib.report.render.page import Panel
from gec_eb_lib.report.score_rows import Row, difference, interval_text, seed_notes
from gec_eb_lib.report.selection import label_of_test, replicates_of, scored_tests, seeds_on
from gec_eb_lib.report.table import Table, make_table, signed
from gec_eb_lib.results import Results
from gec_eb_lib.results.records import RunRecord
from gec_eb_lib.scoring import Score
from gec_eb_lib.scoring.metrics import METRICS
from gec_eb_lib.scoring.significance import resample
from gec_eb_lib.systems import BASE, CAO, SHARED_SEED

NOTES = (
    "A threshold drops the edits of lower confidence. Each run's is the best on the test set's dev set, "
    "whose score is therefore for choosing steps alone.",
    "Minutes are of all the training behind a row, as logged on whatever machine ran it.",
)


def stated_recipe(results: Results) -> list[RecipeStep]:
    return [RecipeStep(**step) for step in results.record.settings.get("recipe", ())]


def best_recipe(results: Results, tests: Names = None) -> Table:
    """The frame has a row for each step on each test set. Scores are in per cent, means over seeds."""
    results = choose(results, tests=tests).of_paper(CAO)
    steps = stated_recipe(results) or default_recipe(results.record.settings.get("methods", ()))
    rows, panels, missing = [], [], []
    for test in scored_tests(results):
        own, label = _rows(results, test, list(steps)), label_of_test(results, test)
        rows += own
        panels += [_panel(own, label)] if own else []
        shown = {row["system"] for row in own}
        missing += [
            f"{step.label} on {label}"
            for step in steps
            if step.label not in shown and step.system not in results.left_out
        ]
    if not rows:
        raise NothingToShow("These results hold no step of the recipe.")
    notes = [
        "Each row is a whole corrector, and its gain is over the row above.",
        *seed_notes(rows, spread=False),
        *member_notes(results, (step.system for step in steps)),
    ]
    notes += [f"Not measured: {'; '.join(missing)}."] if missing else []
    return make_table("best_recipe", "The best recipe, step by step", results, rows, panels, notes, NOTES)


def _rows(results: Results, test: str, steps: list[RecipeStep]) -> list[Row]:
    measured = {step: found for step in steps if (found := _runs(results, test, step))}
    if not measured:
        return []
    bases = [replicates_of(results, step.system, _seeds(results, test, step)) for step in measured]
    estimates = resample([[score for _, score, _ in runs] for runs in measured.values()], replicates=bases)
    rows: list[Row] = []
    for number, (step, runs) in enumerate(measured.items()):
        own, like = estimates[number], runs[0][1]
        row: Row = {"system": step.label, "test_set": test, "metric": like.metric, "origin": "measured"}
        row |= {"seeds": len(runs), "measure": like.measure} | _minutes(results, step.system)
        row |= {name.replace("value", "f"): 100 * each.value for name, each in own.items()}
        row |= dict(zip(("low", "high"), (100 * end for end in own["value"].interval()), strict=True))
        if number:
            row |= difference("gain", own["value"], estimates[number - 1]["value"])
        if step.threshold:
            row["thresholds"] = " ".join(f"{threshold:g}" for threshold, _, _ in runs)
        if on_dev := [score.value for _, _, score in runs if score is not None]:
            row |= {"dev_set": results.test_sets[test].dev, "dev_f": 100 * fmean(on_dev)}
        rows.append(row)
    return rows


def _dev_of(results: Results, test: str) -> str:
    return results.test_sets[test].dev_name if test in results.test_sets else ""


def _seeds(results: Results, test: str, step: RecipeStep) -> list[int]:
    """Those that have all that the step needs."""
    if not step.threshold:
        return seeds_on(results.scores, test, step.system)
    on_dev = seeds_on(results.dev_sweeps, _dev_of(results, test), step.system)
    return [seed for seed in seeds_on(results.sweeps, test, step.system) if seed in on_dev]


def _runs(results: Results, test: str, step: RecipeStep) -> list[tuple[float, Score, Score | None]]:
    """For each seed: its threshold, test score and dev score."""
    dev, system = _dev_of(results, test), step.system
    runs: list[tuple[float, Score, Score | None]] = []
    for seed in _seeds(results, test, step):
        if not step.threshold:
            runs.append(
                (0.0, results.scores[test, system, seed], results.dev_scores.get((dev, system, seed)))
            )
        else:
            on_dev = swept(results, test, system, seed, on_dev=True)
            place = best_place(on_dev)
            threshold = thresholds_of(results, test, system, seed)[place]
            runs.append((threshold, results.score_at(test, system, seed, threshold), on_dev[place]))
    return runs


def _minutes(results: Results, system: str) -> Row:
    """A vote needs all its models, an ensemble all its seeds, and a single model one of them."""
    partners = [name for name, own in results.systems.items() if own.kind == "partner"]
    votes = all_votes(partners, results.record.settings.get("votes", {}))
    bases = votes.get(system, [system if system in partners else BASE])
    runs = [results.runs.get((name, SHARED_SEED), RunRecord()) for name in bases]
    if any(run.stage_seconds is None for run in runs):
        return {}
    stages = {stage for run in runs for stage in _stages(run)}  # voters may share their first ones
    method = results.system(system).member or system
    tuned = [h.seconds for (name, _), h in results.histories.items() if name == method and name not in bases]
    own = sum(tuned) if system != method else fmean(tuned or [0.0])
    return {"minutes": (fsum(seconds for _, seconds in stages) + own) / 60}


def _stages(run: RunRecord) -> list[tuple[str, float]]:
    """Each stage, known by the model and the stages that lead to it, with its seconds."""
    model, stages = run.settings.get("model", {}).get("name"), run.settings.get("base", [])
    return [(repr((model, stages[:n], n)), each) for n, each in enumerate(run.stage_seconds or (), 1)]


def _panel(rows: list[Row], test: str) -> Panel:
    panel = Panel(f"{test} ({METRICS[rows[0]['metric']].label})", "Step")
    for row in rows:
        numbers = {"P": "precision", "R": "recall", row["measure"]: "f"}
        cells = {"Minutes": f"{row['minutes']:.0f}"} if "minutes" in row else {}
        panel.put(row["system"], "", cells | {h: f"{row[c]:.1f}" for h, c in numbers.items() if c in row})
        if "gain" in row:
            gain = {row["measure"]: signed(row["gain"]), "95% interval": interval_text(row, "gain")}
            panel.put(row["system"], "Gain", gain)
    for row in rows:  # after the loop above, so that these columns come last
        if "dev_f" in row:
            chosen = {"Threshold": row["thresholds"]} if "thresholds" in row else {}
            panel.put(
                row["system"], f"Dev: {row['dev_set']}", {row["measure"]: f"{row['dev_f']:.1f}"} | chosen
            )
    return panel
