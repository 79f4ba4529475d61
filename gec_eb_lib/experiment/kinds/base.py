"""The base model that every method starts from, and its partners."""

from dataclasses import replace
from functools import partial
from itertools import takewhile
from operator import attrgetter

from gec_eb_lib.experiment import analyses, evaluation, record
from gec_eb_lib.experiment.base_model import base_model, base_stages
from gec_eb_lib.experiment.cache import Artifact, read_content
from gec_eb_lib.experiment.exposure import collect_exposure, exposure
from gec_eb_lib.experiment.fine_tuning import candidates
from gec_eb_lib.experiment.kinds.swept import Swept
from gec_eb_lib.experiment.steps import Notebook, Step
from gec_eb_lib.experiment.workspace import Workspace
from gec_eb_lib.profiles.checks import require_stages
from gec_eb_lib.results import Results
from gec_eb_lib.systems import BASE, System


class Base(Swept):
    notebook = Notebook("02_base_training")

    def __init__(self, system: System, space: Workspace) -> None:
        super().__init__(system, space)
        self._as_stated = space  # a partner's own `space` has another model

    def check(self) -> None:
        require_stages(self.profile, fine_tunes=False)

    def steps(self, seed: int) -> list[Step]:
        space = self.space.for_seed(seed)
        prefix = "" if self.system.kind == "base" else f"{self.system.name}: "
        if space.base_seed:
            prefix = f"seed {seed}: "
        steps: list[Step] = []

        def add(label: str, **facts: object) -> None:
            needs = tuple(step.label for step in steps[-1:])
            label += f" ({len(steps)})" * any(step.label == prefix + label for step in steps)
            steps.append(Step(prefix + label, self.notebook, needs, model=self.profile.model, **facts))  # type: ignore

        def trained(i: int) -> list[Artifact]:
            """The record is made by the job that trains, since the one that tests may run elsewhere."""
            ending = (each for each in self._all() if len(each.profile.base) == i < self._n_shared(each))
            return [base_stages(space)[i], *(made for each in ending for made in each.training(seed))]

        is_copied_already = space.base_seed and self.profile.model.name
        add("initial model", artifacts=lambda: base_stages(space)[:1], n_models=int(not is_copied_already))
        for i, stage in enumerate(self.profile.base, 1):
            facts = {"artifacts": partial(trained, i), "training": ((stage, 1.0),)}
            add(f"training on {' + '.join(stage.corpora)}", **facts, n_models=1)
        facts = {"artifacts": lambda: self.measurements(seed), "decoded": self.corpora_decoded(seed)}
        add("testing the base model", **facts, run=(self.system.name, seed))
        return steps

    def models(self, seed: int, test: str = "") -> list[Artifact]:
        return [base_model(self.space.for_seed(seed))]

    def tests(self, seed: int) -> list[str]:
        return list(dict.fromkeys([*self.profile.tests, *self.profile.extra_tests]))

    def controls(self, seed: int) -> list[Artifact]:
        tests = self.profile.tests if self.profile.methods and self.system.kind == "base" else ()
        return super().controls(seed) + [exposure(self.space, self.models(seed)[0], test) for test in tests]

    def collect(self, results: Results, seed: int) -> None:
        super().collect(results, seed)
        space = self.space.for_seed(seed)
        run, (_, *stages) = (self.system.name, seed), base_stages(space)
        is_whole = all(stage.exists() for stage in stages)
        seconds = [read_content(stage.folder)["seconds"] for stage in stages] if is_whole else None
        record.collect_training(results, run, space, base_model(space), stage_seconds=seconds)
        collect_exposure(results, run, space, lambda test: base_model(space))
        if self.system.kind == "base" and not results.density and candidates(space).exists():
            results.density.update(analyses.densities(space))  # of one replicate

    def fingerprints(self) -> dict[str, object]:
        """Also those of the test sets and analyses, which the base model stands in for all systems on."""
        space, base, first = self.space, base_model(self.space), self.profile.tests[0]
        behind = {"candidates": [candidates(space)], "win ratios": [analyses.gold_log_probs(space, base)]}
        for test in self.tests(0):
            behind[f"test set {test}"] = [self.score(0, test)]
            if dev := self.profile.dev_for(test):
                behind[f"dev set {dev}"] = [self.score(0, dev)]
                behind[f"test set {test}"] += behind[f"dev set {dev}"]
        keys: dict[str, object] = {name: [each.folder.name for each in made] for name, made in behind.items()}
        # These two are made for every test set, so they must not depend on which is first.
        keys["thresholds"] = evaluation.sweep(space, self.outputs(0, first), first).recipe | {"needs": None}
        keys["exposure"] = exposure(space, base, first).recipe | {"needs": None}
        return super().fingerprints() | keys

    def _all(self) -> list["Base"]:
        """The base model, then its partners."""
        space = self._as_stated
        partners = [Partner(space.profile.system(each.name), space) for each in space.profile.partners]
        return [Base(space.profile.system(BASE), space), *partners]

    def _n_shared(self, other: "Base") -> int:
        """How many leading steps make the same models for both: the initial one, then one for each stage."""
        start = attrgetter("name", "prefix", "template", "lora_rank")
        # A model from scratch shares nothing, as it learns its vocabulary from all its stages.
        is_akin = self.profile.model.name and start(self.profile.model) == start(other.profile.model)
        if not is_akin and other.system != self.system:
            return 0
        pairs = zip(self.profile.base, other.profile.base, strict=False)
        return 1 + len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


class Partner(Base):
    """The base model of a profile that has another model."""

    notebook = Notebook("best_recipe")

    def __init__(self, system: System, space: Workspace) -> None:
        super().__init__(system, space)
        (partner,) = (each for each in space.profile.partners if each.name == system.name)
        self.profile = replace(space.profile, model=partner.model, base=partner.stages(space.profile.base))
        self.space = replace(space, profile=self.profile)

    def steps(self, seed: int) -> list[Step]:
        """The stages that it shares with an earlier model are that model's steps, so one job trains them."""
        own = super().steps(seed)
        nearest = max(takewhile(lambda each: each.system != self.system, self._all()), key=self._n_shared)
        if not (n := self._n_shared(nearest)):
            return own
        shared = [replace(step, notebook=self.notebook) for step in nearest.steps(seed)[:n]]
        return [*shared, replace(own[n], needs=(shared[-1].label,)), *own[n + 1 :]]

    def collect(self, results: Results, seed: int) -> None:
        super().collect(results, seed)
        if own := results.runs.get((self.system.name, seed)):
            results.runs[self.system.name, seed] = replace(own, base_weights="")  # it starts from none

    def fingerprints(self) -> dict[str, object]:
        return Swept.fingerprints(self)
