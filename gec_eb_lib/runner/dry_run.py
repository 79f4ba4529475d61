"""`gec-eb reproduce --dry-run`: a plan's steps, which of them are cached, and what the rest will cost."""

import math
import shutil
import textwrap
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from gec_eb_lib.corpora.catalogue import data_dir
from gec_eb_lib.errors import GecError
from gec_eb_lib.experiment.steps import Step
from gec_eb_lib.experiment.workload import (
    MACHINES,
    Size,
    corpus_size,
    count_parameters,
    is_present,
    slowness,
    work_of,
)
from gec_eb_lib.models.backends.locating import require_model, require_supported
from gec_eb_lib.profiles import Profile
from gec_eb_lib.profiles.checks import check_profile
from gec_eb_lib.report.extras.replicates import spreads
from gec_eb_lib.report.selection import label_of_test
from gec_eb_lib.results import Results
from gec_eb_lib.results.results import published, results_in
from gec_eb_lib.runtime.progress import duration

MODEL_BYTES = 4  # a parameter, in float32
CHECKPOINT_BYTES = 2 * 3 * MODEL_BYTES  # with Adam's two moments; the old one stays until the new is whole
ADAPTER_SHARE = 0.02  # of a model's parameters, roughly
REPLICATED = "replication"  # the published run whose seeds each have a base model
BASIS = (
    "Times and sizes are estimates, scaled by the model's parameters from T5-small on two CPU cores with "
    "bfloat16 and from a transformer-big on an H200. They leave out start-up, downloads, reading and "
    "tokenising corpora, alignment, scoring and the analyses, which on a GPU can take longer than the rest."
)


def dry_run(profile: Profile, plan: Sequence[Step], out: Path) -> str:
    steps = [step for step in plan if step.is_work]
    models = {step.model for step in steps if step.model}
    for model in models:
        require_supported(model.name)
    n_parameters = {
        each: each and count_parameters(each) or math.nan for each in {*models, profile.model, None}
    }
    sizes = {
        name: corpus_size(profile.spec(name)) or Size(math.nan, math.nan) for name in profile.used_corpora
    }
    obstacle = _obstacle(
        profile, [model.name for model in models if model.name and not (out / "cache").is_dir()]
    )
    left = {step.label: "to do" if obstacle else _state(step) for step in steps}

    def row(group: Sequence[Step]) -> list[str]:
        to_do = [(step, n_parameters[step.model]) for step in group if left[step.label] != "cached"]
        states = {left[step.label] for step in group}
        seconds = (
            sum(machine.seconds(n * slowness(step.model), work_of(step, sizes)) for step, n in to_do)
            for machine in MACHINES
        )
        disk = sum(step.n_models * n * MODEL_BYTES * _stored_share(step) for step, n in to_do)
        return [
            states.pop() if len(states) == 1 else "partly cached",
            *map(_time, seconds),
            _bytes(disk),
        ]

    labels, rows = [*left, "total"], [*(row([step]) for step in steps), row(steps)]
    table = pd.DataFrame(rows, labels, ["state", *(machine.name for machine in MACHINES), "disk"])
    free = shutil.disk_usage(next(p for p in (out.absolute(), *out.absolute().parents) if p.exists())).free
    own, largest = n_parameters[profile.model], max(n_parameters[model] for model in {*models, profile.model})
    size = "a model of unknown size" if math.isnan(own) else f"about {own / 1e6:,.1f} million parameters"
    trained = ADAPTER_SHARE if models and all(model.lora_rank for model in models) else 1.0
    notes = [
        f"Checkpoints take up to {_bytes(largest * trained * CHECKPOINT_BYTES)} more while a stage trains. "
        f"The disk has {_bytes(free)} free.",
        BASIS,
        _sensitivity(profile, len({step.run[1] for step in steps if step.run and step.run[0] == "ce"}), out),
        "LSTMs and SMT have no estimate; docs/difftag.md has their measured times."
        * any(not s.model for s in steps),
        obstacle and f"The run cannot start yet, and nothing counts as cached: {obstacle}",
    ]
    paragraphs = [
        textwrap.fill(text, 100, break_long_words=False, break_on_hyphens=False) for text in notes if text
    ]
    listed = table.map(" {}".format).rename(columns=" {}".format).to_string()
    return "\n\n".join([f"Profile {profile.name}, {size}, into {out}", listed, *paragraphs])


def _sensitivity(profile: Profile, n_seeds: int, out: Path) -> str:
    """What this many seeds can show, by the replicates in the run folder or else by our published ones."""
    for results in map(Results.load, filter(None, [results_in(out), published().get(REPLICATED)])):
        if n_seeds and not profile.share_base and (found := spreads(results)):
            test, (_, n_measured, spread) = next(iter(found.items()))
            n = max(n_seeds, 2)
            return (
                "One seed cannot tell a gain from training's randomness. "
                * (n_seeds == 1)
                + f"{n} seeds can show a gain of about {100 * spread.smallest_gain(n):.1f} points, going by "
                f"{n_measured} replicates of the profile {results.profile} on {label_of_test(results, test)}."
            )
    return ""


def _obstacle(profile: Profile, models: Sequence[str]) -> str:
    if missing := [name for name in profile.used_corpora if not is_present(profile.spec(name))]:
        return (
            f"{data_dir()} lacks {', '.join(missing)}. They count with their usual size, if they have one. "
            "`gec-eb data status` says how to get them."
        )
    try:
        check_profile(profile)
        for name in models:
            require_model(name)
    except GecError as error:
        return str(error)
    return ""


def _stored_share(step: Step) -> float:
    """Of a whole model. Under LoRA the first step alone stores one, and the others their adapters."""
    return ADAPTER_SHARE if step.model and step.model.lora_rank and step.needs else 1.0


def _state(step: Step) -> str:
    made = [artifact.is_whole_with_needs() for artifact in step.artifacts()]
    return "cached" if all(made) else "partly cached" if any(made) else "to do"


def _time(seconds: float) -> str:
    return "?" if math.isnan(seconds) else duration(max(seconds, 1)) if seconds else "-"


def _bytes(n: float) -> str:
    if math.isnan(n):
        return "?"
    return f"{n / 1e9:,.1f} GB" if n >= 1e9 else f"{math.ceil(n / 1e6)} MB" if n else "-"
