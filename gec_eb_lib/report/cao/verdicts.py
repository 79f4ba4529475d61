"""The rule that turns an interval into a verdict, and which runs it may judge the paper by."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from gec_eb_lib.report.selection import own_corpora, paper, scored_tests
from gec_eb_lib.results import Results
from gec_eb_lib.scoring.significance import holm

REPRODUCED, NOT_REPRODUCED = "reproduced", "not reproduced"
INCONCLUSIVE, NOT_MEASURED = "inconclusive at this scale", "not measured"
# For a run that is no evidence on the paper.
OF_THIS_RUN = {
    REPRODUCED: "holds in this run",
    NOT_REPRODUCED: "fails in this run",
    INCONCLUSIVE: "open in this run",
    NOT_MEASURED: NOT_MEASURED,
}
# The paper gives no scores on the dev set, which stands in for its blind test set.
STAND_IN = "bea.dev"
TAIL = 0.025  # on either side of a 95% interval


@dataclass(frozen=True)
class Check:
    """One number that a claim predicts: above `null`, or below it if `direction` is -1."""

    what: str
    reported: float | None = None
    measured: float | None = None
    interval: tuple[float, float] | None = None
    seeds: int = 0
    direction: int = 1
    null: float = 0.0
    plausible: np.ndarray | None = field(default=None, repr=False, compare=False)  # draws behind the interval
    is_doubted: bool = False  # whether the other checks of its claim make its interval too little evidence

    @property
    def claimed(self) -> float:
        """How far from `null` the paper has it, on the claimed side."""
        return 0.0 if self.reported is None else max(0.0, self.direction * (self.reported - self.null))

    @property
    def verdict(self) -> str:
        if self.measured is None:
            return NOT_MEASURED
        if self.interval is None or self.is_doubted:
            return INCONCLUSIVE
        least, most = sorted(self.direction * (end - self.null) for end in self.interval)
        if least > 0:
            return REPRODUCED
        return NOT_REPRODUCED if most < self.claimed else INCONCLUSIVE


def corrected(checks: Sequence[Check]) -> list[Check]:
    """Holm's correction over the checks of one claim, for each of the two verdicts that they can reach."""
    effects = {
        i: check.direction * (check.plausible - check.null)
        for i, check in enumerate(checks)
        if check.plausible is not None
    }
    p_values = {
        REPRODUCED: holm([float((effect <= 0).mean()) for effect in effects.values()]),
        NOT_REPRODUCED: holm([float((effect >= checks[i].claimed).mean()) for i, effect in effects.items()]),
    }
    doubted = {
        i
        for place, i in enumerate(effects)
        if checks[i].verdict in p_values and p_values[checks[i].verdict][place] > TAIL
    }
    return [replace(check, is_doubted=i in doubted and len(effects) > 1) for i, check in enumerate(checks)]


def overall(checks: Iterable[Check]) -> str:
    """A claim says that all its checks hold: one can refute it, and it takes all to bear it out."""
    verdicts = {check.verdict for check in checks} or {NOT_MEASURED}
    if NOT_REPRODUCED in verdicts:
        return NOT_REPRODUCED
    return verdicts.pop() if len(verdicts) == 1 else INCONCLUSIVE


def papers_tests(results: Results) -> list[str]:
    """The scored test sets that are the paper's, or stand in for one."""
    source = paper()
    known = {*source["table3"]["test_sets"], *source["table13"]["test_sets"], STAND_IN} - own_corpora(results)
    return [name for name in scored_tests(results) if name in known]


def why_no_evidence(results: Results) -> str:
    """Empty for a run that was fine-tuned on W&I and scored on a test set of the paper's."""
    corpora = results.record.settings.get("finetune", {}).get("corpora")
    if not corpora:
        return "its results do not say what it was trained on"
    if foreign := [name for name in corpora if not name.startswith("wi.") or name in own_corpora(results)]:
        return f"it was fine-tuned on {', '.join(foreign)}, and not on the paper's W&I alone"
    return "" if papers_tests(results) else "it was scored on none of the paper's test sets"
