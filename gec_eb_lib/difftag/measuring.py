"""From a trained system to its bias, and to all that the results hold of it."""

from dataclasses import asdict, replace
from pathlib import Path

from gec_eb_lib.difftag import measures
from gec_eb_lib.difftag.systems import corpora_of
from gec_eb_lib.difftag.workspaces import Plain
from gec_eb_lib.experiment import evaluation, record
from gec_eb_lib.experiment.cache import CONTENT, Artifact, read_content, write_content
from gec_eb_lib.experiment.evaluation import score_of
from gec_eb_lib.results.results import DiffTagRun
from gec_eb_lib.runtime import processes
from gec_eb_lib.settings import Stage


def scored(space: Plain, trained: Artifact, corpus: str, bias: float | None, metric: str = "m2") -> Artifact:
    return evaluation.score_outputs(space, space.outputs(trained, corpus, bias), corpus, metric)


def grid(space: Plain, trained: Artifact) -> dict[float, Artifact]:
    """The dev set's score at each bias."""
    return {
        bias: scored(space, trained, space.profile.dev, bias) for bias in space.system.biases(space.profile)
    }


def best_bias(space: Plain, trained: Artifact) -> float | None:
    """The lowest of those that score best."""
    values = {bias: score_of(artifact).value for bias, artifact in grid(space, trained).items()}
    return max(values, key=values.__getitem__, default=None)


def frequencies(space: Plain) -> Artifact:
    """Of each replacement in the training pairs. All systems share them, so that their groups are alike."""
    stage = Stage(corpora_of(space.profile))

    def make(folder: Path) -> None:
        pairs = (pair for name in stage.corpora for pair in space.trainable(name, space.corpus(name)))
        write_content(folder, counts=[[*key, n] for key, n in measures.count_replacements(pairs).items()])

    artifact = space.artifact("replacements", 1, make, data=Plain.data_key(space, stage))
    return replace(artifact, settings={"data": artifact.settings["data"]})  # at any precision


def measured(space: Plain, trained: Artifact, test: str) -> Artifact:
    """A `DiffTagRun`, and beside it the M2 score."""
    profile, on_dev, counted = space.profile, grid(space, trained), frequencies(space)

    def make(folder: Path) -> None:
        bias, gold = best_bias(space, trained), space.corpus(test)
        outputs = evaluation.corrected(space, space.outputs(trained, test, bias), test)
        seen = {(old, new): n for old, new, n in read_content(counted.folder)["counts"]}
        summaries = {tried: score_of(artifact).summary() for tried, artifact in on_dev.items()}
        run = DiffTagRun(
            test_label=profile.spec(test).label or test,
            dev_label=profile.dev and (profile.spec(profile.dev).label or profile.dev),
            bias=bias,
            grid=[[tried, s["tp"], s["fp"], s["fn"]] for tried, s in summaries.items()],
            gleu=score_of(scored(space, trained, test, bias, "gleu")).value,
            detection=measures.detection_counts(outputs, gold),
            replacements=measures.replacement_counts(outputs, gold, seen),
            n_parameters=space.n_parameters(trained),
            seconds=round(sum(_seconds(trained).values()), 1),
            record=record.machine_record(space) | {"weights": record.weights_digest(trained)},
        )
        score = score_of(scored(space, trained, test, bias))
        if processes.is_first():
            score.save(folder / evaluation.SCORE_FILE)
            write_content(folder, **asdict(run))

    on_test = scored(space, trained, test, None).folder.name  # stands for the test set, search and scorer
    return space.artifact(
        "difftag", 1, make, [trained, counted, *on_dev.values()], collective=True, test=on_test
    )


def _seconds(artifact: Artifact) -> dict[Path, float]:
    """Of training it, and each model that it builds on."""
    own = read_content(artifact.folder).get("seconds", 0.0) if (artifact.folder / CONTENT).exists() else 0.0
    return {k: v for need in artifact.needs for k, v in _seconds(need).items()} | {artifact.folder: own}
