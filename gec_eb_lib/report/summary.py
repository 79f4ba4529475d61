"""What a run found, in a few computed sentences, and what the systems' names mean."""

from contextlib import suppress

from gec_eb_lib.errors import NothingToShow
from gec_eb_lib.report.cao.claims import claims
from gec_eb_lib.report.cao.verdicts import why_no_evidence
from gec_eb_lib.report.choice import systems_in
from gec_eb_lib.report.extras.decomposition import part_rows
from gec_eb_lib.report.score_rows import measured_rows
from gec_eb_lib.report.selection import label_of_test, main_systems, main_tests, paper
from gec_eb_lib.report.table import signed
from gec_eb_lib.results import Results
from gec_eb_lib.scoring.metrics import METRICS
from gec_eb_lib.systems import BASE, CAO, SCHMALTZ

MEANINGS = {
    BASE: "the model before fine-tuning, from which every method starts",
    "ce": "cross-entropy: plain fine-tuning, in which the decoder reads the correct sentence",
    "ss": "scheduled sampling: some of the decoder's input words are the model's own predictions",
    "rn-word": "some input words are the model's predictions, chosen with random noise",
    "rn-sent": "some input sentences are the model's outputs, decoded with random noise",
    "ad-bridge": "the model's predictions replace those input words that they resemble",
    "da": "data augmentation: the decoder also reads the base model's beam candidates, mistakes included",
    "re-dp": "DA, with a fixed weight for each candidate",
    "dm": "data manipulation: DA that learns which candidates to draw",
}


def finding(results: Results) -> list[str]:
    """A sentence for each test set; then the verdicts on the parts of DM's gain, and on the claims."""
    sentences = [
        _on_test(part, test) for part in map(results.of_paper, (CAO, SCHMALTZ)) for test in main_tests(part)
    ]
    sentences += _on_parts(results)
    with suppress(NothingToShow):
        verdicts = claims(results).frame.groupby("claim").claim_verdict.first().value_counts(sort=False)
        ordered = sorted(verdicts.items(), key=lambda each: -each[1])
        counts = ", ".join(f"{n} {'is' if n == 1 else 'are'} {verdict}" for verdict, n in ordered)
        reason = why_no_evidence(results)
        sentences.append(
            f"This run is no evidence about the paper, since {reason}."
            if reason
            else f"Of the paper's {verdicts.sum()} claims, {counts}."
        )
    return sentences


def key_to_names(results: Results) -> dict[str, str]:
    """By label, for the paper's systems that the results hold."""
    return {results.system(name).label: MEANINGS[name] for name in systems_in(results) if name in MEANINGS}


def _on_parts(results: Results) -> list[str]:
    """On the first test set, which decides."""
    if not (rows := [row for row in part_rows(results, score_only=True) if "verdict" in row]):
        return []
    *parts, whole = rows[:4]
    first, second, third = (f"{r['part'].lower()} {signed(r['difference'])} ({r['verdict']})" for r in parts)
    label = label_of_test(results, whole["test_set"])
    return [
        f"After Holm's correction for {len(rows)} tests, DM's gain on {label} is {whole['verdict']}. "
        f"Its parts are {first}, {second} and {third}."
    ]


def _on_test(results: Results, test: str) -> str:
    rows, label = measured_rows(results, test), label_of_test(results, test)
    rows = {name: rows[name] for name in main_systems(results, list(rows))}
    value = {name: row[METRICS[row["metric"]].key] for name, row in rows.items()}
    best = max(value, key=lambda name: value[name])
    compared = [name for name in ("dm", "da", best, *rows) if "vs_ce" in rows.get(name, {})]
    if not compared or results.system(best).paper != CAO:
        return (
            f"On {label}, {rows[best]['system']} has the highest {rows[best]['measure']}, {value[best]:.1f}."
        )
    name, row = compared[0], rows[compared[0]]
    low, high = row["vs_ce_low"], row["vs_ce_high"]
    side = "above" if low > 0 else "below" if high < 0 else "not clearly different from"
    sentence = (
        f"On {label}, {row['system']} scores {value[name]:.1f} {row['measure']}, which is {side} "
        f"{row['vs_ce_system']}: {signed(row['vs_ce'])} points, with a 95% "
        f"interval from {signed(low)} to {signed(high)}."
    )
    printed = paper()["table3"]["test_sets"].get(test, {}).get("systems", {})
    if name in printed and not why_no_evidence(results):
        sentence += f" The paper reports {signed(printed[name]['f'] - printed['ce']['f'], 1)}."
    return sentence
