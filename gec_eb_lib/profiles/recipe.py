"""A recipe is a chain of steps toward the best corrector, each a row of `best_recipe`. It needs no torch."""

from collections.abc import Sequence
from dataclasses import dataclass

from gec_eb_lib.errors import GecError, unknown


@dataclass(frozen=True)
class RecipeStep:
    """A profile's [[recipe]]. It states the whole corrector, not its change from the step before."""

    label: str
    system: str = "base"  # or one of the profile's `methods` or `partners`, NAME-ensemble, or a vote
    threshold: bool = False  # drops the edits below the confidence that is best on the dev set


def default_recipe(methods: Sequence[str]) -> tuple[RecipeStep, ...]:
    """For a profile that states none."""
    last = methods[0] if methods else "base"
    tuned = [RecipeStep(f"+ fine-tuning with {method}", method) for method in methods[:1]]
    return (RecipeStep("Base model"), *tuned, RecipeStep("+ edit threshold", last, threshold=True))


def check_recipe(steps: Sequence[RecipeStep], systems: Sequence[str], has_dev: bool, beam: int) -> None:
    labels = [" ".join(step.label.split()) for step in steps]
    for number, (step, label) in enumerate(zip(steps, labels, strict=True), 1):
        where = f"step {number} of [[recipe]]"
        if not label or labels.index(label) + 1 < number:
            raise GecError(f"{where} needs a `label` of its own")
        if step.system not in systems:
            advice = (
                "a system must be in `methods` or `partners`, a vote needs `partners`, "
                "and an ensemble must be in `ensembles`, with two or more `seeds`"
            )
            raise GecError(f"{where}: {unknown('system', step.system, systems)} ({advice})")
        if step.threshold and not has_dev:
            raise GecError(f"{where}: a threshold needs a dev set to be chosen on; name one with `dev`")
        if step.threshold and beam < 2:
            raise GecError(f"{where}: a threshold needs a `beam` of 2 or more, for rival outputs")
