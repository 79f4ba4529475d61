"""Which notebooks `gec-eb reproduce` runs, in which order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gec_eb_lib.methods import METHODS
from gec_eb_lib.profiles import Profile, check_profile
from gec_eb_lib.settings import Stage
from gec_eb_lib.text.corpora import corpus_paths

# Costs only weigh the estimate of the time left. Their unit is CE training on one sentence.
DECODING_COST = 1.0
START_UP_COST = 300.0
BYTES_PER_SENTENCE = 190


@dataclass(frozen=True)
class Step:
    notebook: str
    label: str
    parameters: dict[str, Any]
    cost: float


def plan(profile: Profile, methods: Sequence[str], seeds: Sequence[int]) -> list[Step]:
    entries = {system: METHODS[profile.for_system(system)[0]] for system in methods}
    check_profile(profile)

    def size(corpora: Sequence[str]) -> float:
        paths = [path for name in corpora for path in corpus_paths(profile.spec(name))]
        return sum(path.stat().st_size for path in paths) / BYTES_PER_SENTENCE

    def sentences(stage: Stage) -> float:
        return min(size(stage.corpora), stage.max_sentences or float("inf")) * (1 + stage.synthetic)

    def step(notebook: str, work: float = 0.0, suffix: str = "", **parameters: Any) -> Step:
        return Step(notebook, notebook + suffix, parameters, START_UP_COST + work)

    testing, tuning = DECODING_COST * size(profile.tests), sentences(profile.finetune)
    steps = [
        step("01_data"),
        step("02_base_training", sum(sentences(stage) * stage.epochs for stage in profile.base) + testing),
        step("03_augmentation", 2 * DECODING_COST * tuning),
    ]
    for seed in seeds:
        for system, entry in entries.items():
            work = entry.cost * tuning * profile.finetune.epochs + testing
            steps.append(step("04_fine_tuning", work, f"-{system}-seed{seed}", method=system, seed=seed))
    summaries = ("05_table3", "06_table5", "07_table7", "08_figure2", "09_figure3")
    return steps + [step(name, methods=list(methods), seeds=list(seeds)) for name in summaries]
