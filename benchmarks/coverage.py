"""How often a 95% interval of a difference holds the true one, when base models differ.

    python -m benchmarks.coverage

Two systems are equally good on average. A base model moves both alike, and also favours one of them. A seed
adds noise of its own. All three are on the scale of the log-odds of making a right edit.
"""

import numpy as np

from gec_eb_lib.scoring import Score, Signature, compare

SIGNATURE = Signature("m2", "simulated", "annotated", "none", "")
N_SENTENCES, N_RESAMPLES, N_TRIALS = 600, 400, 500
COMMON, FAVOUR, SEED = 0.3, 0.1, 0.03  # standard deviations


def simulated(rng: np.random.Generator, n_runs: int, n_bases: int) -> list[list[Score]]:
    """Both systems' scores. Runs are alike on most edits, as real ones are."""
    n_edits, hardness = rng.poisson(2, N_SENTENCES), rng.normal(0, 1, (N_SENTENCES, 1))
    is_edit = np.arange(n_edits.max()) < n_edits[:, None]
    difficulty, fp = hardness + rng.logistic(size=is_edit.shape), rng.poisson(0.5, N_SENTENCES)
    skills = (
        rng.normal(0, COMMON, n_bases)
        + rng.normal(0, FAVOUR, (2, n_bases))
        + rng.normal(0, SEED, (2, n_runs))
    )

    def run(skill: float) -> Score:
        tp = (is_edit & (difficulty + rng.normal(0, 0.3, is_edit.shape) < skill)).sum(1)
        return Score(
            SIGNATURE, tuple((row,) for row in map(tuple, np.stack([tp, fp, n_edits - tp], 1).tolist()))
        )

    return [list(map(run, side)) for side in skills]


def coverage(n_runs: int, own_bases: bool, paired: bool, n_trials: int = N_TRIALS) -> tuple[float, float]:
    """The share of intervals that hold 0, and their median width in points."""
    rng, intervals = np.random.default_rng(n_runs), []
    for trial in range(n_trials):
        system, baseline = simulated(rng, n_runs, n_runs if own_bases else 1)
        intervals.append(compare(system, baseline, N_RESAMPLES, trial, paired=paired).interval)
    low, high = np.array(intervals).T
    return float(((low <= 0) & (high >= 0)).mean()), 100 * float(np.median(high - low))


def main() -> None:
    designs = {"own, paired": (True, True), "own, not paired": (True, False), "shared": (False, False)}
    for name, design in designs.items():
        cells = ("{:.1%} ({:.1f})".format(*coverage(n_runs, *design)) for n_runs in range(2, 6))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
