"""How a notebook begins: with an experiment, or with saved results that need no training."""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from filelock import FileLock

from gec_eb_lib.errors import GecError, NothingToShow, unknown
from gec_eb_lib.notebook import views
from gec_eb_lib.report import Table
from gec_eb_lib.report.choice import systems_in
from gec_eb_lib.report.exhibits import MACROS
from gec_eb_lib.report.figure import CURVE, save_figure
from gec_eb_lib.report.latex_macros import macros
from gec_eb_lib.report.selection import provenance
from gec_eb_lib.results import Results
from gec_eb_lib.results.results import published
from gec_eb_lib.runtime.files import run_folder
from gec_eb_lib.runtime.ownership import write_files
from gec_eb_lib.runtime.parameters import parse_names, parse_seeds
from gec_eb_lib.runtime.progress import EVENTS_VARIABLE, duration
from gec_eb_lib.systems import BASE, CAO, SCHMALTZ

if TYPE_CHECKING:
    from gec_eb_lib.experiment import Experiment

SECONDS_WORTH_SAYING = 120
OURS = {CAO: "replication", SCHMALTZ: "difftag"}  # the published run that speaks for each paper


def announce(experiment: "Experiment", notebooks: Collection[str] = (), recipe: bool = False) -> None:
    """Names the run, and says how long what is missing will take. `notebooks` narrows that to their steps."""
    from gec_eb_lib.experiment.workload import time_to_make

    profile = experiment.profile
    print(f"Profile {profile.name}, in {experiment.out}. {profile.notice}")
    if os.environ.get(EVENTS_VARIABLE):
        return  # the command that runs this notebook shows its own estimate
    steps = [
        step
        for step in experiment.plan(recipe or not profile.methods)
        if not notebooks or step.notebook.name in notebooks
    ]
    seconds, machine = time_to_make(profile, steps, on_gpu=experiment.hardware.device.type == "cuda")
    if seconds > SECONDS_WORTH_SAYING:
        name = profile.name if profile.name in published() else OURS[CAO]
        print(
            f"Training what this run folder lacks takes roughly {duration(seconds)} on {machine}. To see our "
            f'measured numbers at once, open a results notebook such as 05_table3 with results = "{name}".'
        )


@dataclass(frozen=True)
class Source:
    """Where a results notebook gets its numbers, and where it saves what it draws."""

    saved: Results | None
    experiment: "Experiment | None"
    out: Path
    show: str = "chosen"

    def score(self) -> None:
        """Trains and scores the base model and each method and seed, unless the results are saved ones."""
        if own := self.experiment:
            runs = product((BASE, *own.profile.methods), own.profile.seeds)
            for (system, seed), test in product(runs, own.profile.tests):
                own.score(test, system, seed)

    def measure(self) -> None:
        """The same with every analysis."""
        if own := self.experiment:
            has_base = any(own.builder(name).system.paper == CAO for name in own.profile.methods)
            for system, seed in product([*[BASE] * has_base, *own.profile.methods], own.profile.seeds):
                own.measure_controls(system, seed)

    def results(self, every_setting: bool = False) -> Results:
        """`every_setting` adds the rows of the run folder's runs under other settings."""
        if self.experiment:
            return self.experiment.chosen_results(self.show, every_setting)
        return cast(Results, self.saved)

    def exhibit(
        self, make: Callable[..., Any], name: str = "", every_setting: bool = False, **options: Any
    ) -> Any:
        """Draws a table or figure, saves it and returns it; or says why the results do not allow it."""
        name = name or make.__name__
        folder = (self.experiment.folder if self.experiment and not every_setting else self.out) / "figures"
        folder.mkdir(parents=True, exist_ok=True)
        # Of jobs that end together, the one that writes last must have read last.
        with FileLock(folder.parent / ".figures.lock"):
            try:
                made = make(self.results(every_setting), **options)
            except NothingToShow as reason:
                return views.skipped(name, f"{str(reason).rstrip('.')}.", folder)
            if isinstance(made, Table):
                made.save(folder)
            else:
                save_figure(made, folder, name.removesuffix(CURVE))
        return made

    def save_macros(self) -> Path:
        with FileLock(self.out / ".figures.lock"):
            return write_files({self.out / "figures" / MACROS: macros(self.results(True)).encode()})[0]


def open_results(
    results: str,
    profile: str,
    out: str,
    methods: object = "",
    seeds: object = "",
    dev: str = "",
    settings: object = "",
    show: str = "chosen",
    recipe: bool = False,
    paper: str = CAO,
) -> Source:
    """From a results notebook's parameters."""
    if show not in ("chosen", "all"):
        raise GecError(unknown("value of show:", str(show), ("chosen", "all")))
    if not results:
        from gec_eb_lib.experiment import Experiment

        experiment = Experiment(profile, out, methods, seeds, dev, settings)
        announce(experiment, recipe=recipe)
        return Source(None, experiment, experiment.out, show)
    if idle := [
        name
        for name, is_set in {"profile": profile != "demo", "dev": dev, "settings": settings}.items()
        if is_set
    ]:
        raise GecError(
            f'results = "{results}" draws saved numbers, so `{idle[0]}` would do nothing. '
            'To train, set results = ""'
        )
    saved = Results.load(results)
    if not saved.of_paper(paper).scores:
        raise GecError(f"{results} has no system of this notebook's paper; try {OURS[paper]}")
    if strangers := [name for name in parse_names(methods) if name not in systems_in(saved)]:
        raise GecError(unknown("system", strangers[0], systems_in(saved)))
    # Not the profile's own run folder, whose figures are of the user's own training.
    folder = run_folder(out, f"drawn-from-{Path(results).resolve().name}")
    print(f"Saved results; nothing is trained, and files go to {folder / 'figures'}. {provenance(saved)}")
    return Source(
        saved if show == "all" else saved.only(parse_names(methods), parse_seeds(seeds)), None, folder, show
    )
