"""The paper's claims, in our words, with a verdict on each."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gec_eb_lib.errors import NothingToShow
from gec_eb_lib.report.bases import base_notes
from gec_eb_lib.report.cao import checks
from gec_eb_lib.report.cao.verdicts import (
    NOT_MEASURED,
    OF_THIS_RUN,
    STAND_IN,
    Check,
    corrected,
    overall,
    papers_tests,
    why_no_evidence,
)
from gec_eb_lib.report.render.page import Panel
from gec_eb_lib.report.selection import (
    METHODS,
    dev_notes,
    main_tests,
    own_corpora,
    paper,
    scored_tests,
)
from gec_eb_lib.report.table import Table, make_table, signed
from gec_eb_lib.results import Results
from gec_eb_lib.scoring.metrics import METRICS
from gec_eb_lib.systems import CAO

NOISE_BASELINES = ("ss", "rn-word", "rn-sent", "ad-bridge")
RULE = (
    "A check is reproduced if our 95% interval lies wholly on the paper's side of no effect. Otherwise it is "
    "not reproduced if the interval lies wholly on the other side or stops short of the paper's number, and "
    "else inconclusive. A claim is reproduced if all its checks are, and not reproduced if any is not."
)
CORRECTION = "Either verdict must also survive Holm's correction for the number of its claim's checks."
OF_THIS_SCALE = "A verdict is about this run's model and data: it does not test the paper at another scale."
RULE_OF_THIS_RUN = (
    "A check holds if its 95% interval lies wholly on the claimed side of no effect, fails if it lies wholly "
    "on the other side, and is else open. A claim holds if all its checks do, and fails if any fails."
)


def claims(results: Results) -> Table:
    """The frame has a row for each check, with its own `verdict` and its claim's `claim_verdict`."""
    return _claims_and_checks(results)[0]


def claims_checks(results: Results) -> Table:
    """The numbers behind each verdict."""
    return _claims_and_checks(results)[1]


def _claims_and_checks(results: Results) -> tuple[Table, Table]:
    results = results.of_paper(CAO)
    reason = why_no_evidence(results)
    claimed = _claims(results, is_evidence=not reason)
    if all(overall(found) == NOT_MEASURED for found in claimed.values()):
        raise NothingToShow("A claim needs two of the paper's methods: fine-tune ce and da first")
    words = dict(OF_THIS_RUN) if reason else {verdict: verdict for verdict in OF_THIS_RUN}
    if results.left_out:
        words[NOT_MEASURED] = "not in this selection"
    rows, summary, panels = [], Panel("", "Claim"), []
    for number, (claim, found) in enumerate(claimed.items(), 1):
        # On other data, the paper's effect sizes are no yardstick.
        found = corrected([replace(check, reported=None) for check in found] if reason else found)
        verdict, n_measured = words[overall(found)], sum(check.measured is not None for check in found)
        summary.put(
            f"{number}. {claim}", "", {"Verdict": verdict, "Checks made": f"{n_measured} of {len(found)}"}
        )
        panels.append(Panel(f"{number}. {claim}: {verdict}", "Check"))
        for check in found:
            short = words[check.verdict].removesuffix(" at this scale")  # to fit across a page
            panels[-1].put(check.what, "", _cells(check, short, not reason))
            verdicts = {"verdict": words[check.verdict], "claim_verdict": verdict}
            rows.append({"claim": claim, "check": check.what, **_numbers(check), **verdicts})
    notes = [f"This run is no evidence about the paper: {reason}." if reason else OF_THIS_SCALE]
    notes += base_notes(results, METHODS)
    details = [RULE_OF_THIS_RUN if reason else RULE, CORRECTION, *dev_notes(results, scored_tests(results))]
    if any(row["seeds"] == 1 for row in rows):
        details.append(
            "With one seed, an interval leaves out training's randomness, and the scorer has none."
        )
    if not reason and STAND_IN in papers_tests(results):
        details.append("BEA-2019 dev stands in for the blind test set, so the paper has no number for it.")
    table = make_table(
        "claims", f"The claims of {paper()['citation']}", results, rows, [summary], notes, details
    )
    if reason:
        table.frame["notice"] = f"{results.notice} {notes[0]}".strip()
    caption = replace(table.caption, title="The checks behind each claim, with differences in points")
    return table, replace(
        table, name="claims_checks", panels=[each for each in panels if each.cells], caption=caption
    )


def _claims(results: Results, is_evidence: bool) -> dict[str, list[Check]]:
    other_domains = list(paper()["table13"]["test_sets"])
    tests = main_tests(results)
    if is_evidence:
        tests = list(
            dict.fromkeys(["conll14", *(t for t in papers_tests(results) if t not in other_domains)])
        )
        own = own_corpora(results)  # one of these may have taken the name of a test set of the paper's
        results = replace(results, scores={k: v for k, v in results.scores.items() if k[0] not in own})

    def gains(pairs: Sequence[tuple[str, str]], on: Sequence[str] = tests) -> list[Check]:
        return [checks.gain(results, test, *pair) for test in on for pair in pairs]

    trade = [
        checks.gain(results, test, system, "ce", quantity)
        for test in tests
        if test not in results.test_sets or METRICS[results.test_sets[test].metric].counts_edits
        for system in ("da", "dm")
        for quantity in ("precision", "recall")
    ]
    rivals = [("dm", baseline) for baseline in ("ce", *NOISE_BASELINES, "re-dp")]
    wins = [("dm", "ce"), *((b, a) for a in ("ce", "dm") for b in ("ss", "rn-word", "rn-sent"))]
    ours = [("da", "ce"), ("dm", "ce"), ("dm", "da")]
    return {
        "DA beats CE": gains([("da", "ce")]),
        "DM beats DA": gains([("dm", "da")]),
        "DM beats every baseline": gains(rivals),
        "The noise baselines beat CE": gains([(baseline, "ce") for baseline in NOISE_BASELINES]),
        "DA and DM raise precision as recall falls": trade,
        "Lower beam ranks are wrong more often": checks.rank_steps(results),
        "The scorer moves toward the lower ranks": [checks.scorer_drift(results)],
        "DM's gain grows with length and edits": checks.growth(results, next(iter(tests), "")),
        "The win ratios have the paper's order": checks.win_ratios(results, wins),
        "The gains hold in other domains": gains(ours, other_domains),
    }


def _numbers(check: Check) -> dict[str, Any]:
    nan = float("nan")
    low, high = check.interval or (nan, nan)
    reported, measured = (nan if value is None else value for value in (check.reported, check.measured))
    numbers = {"reported": reported, "measured": measured, "low": low, "high": high}
    return {"origin": "measured", "seeds": check.seeds, **numbers}


def _cells(check: Check, verdict: str, with_paper: bool) -> dict[str, str]:
    def text(value: float | None) -> str:
        return "–" if value is None else f"{value:.2f}" if check.null else signed(value)

    interval = f"[{', '.join(map(text, check.interval))}]" if check.interval else "–"
    ours = {"Ours": text(check.measured), "Verdict": verdict, "95% interval": interval}
    return ours | {"Seeds": str(check.seeds or "–")} | ({"Paper": text(check.reported)} if with_paper else {})
