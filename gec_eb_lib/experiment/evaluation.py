"""From a trained model to its outputs, and from those to per-sentence statistics."""

from pathlib import Path

from gec_eb_lib import scoring
from gec_eb_lib.experiment.base_model import open_model
from gec_eb_lib.experiment.cache import Artifact, read_content, write_content
from gec_eb_lib.experiment.workspace import Workspace
from gec_eb_lib.models.decoding import BEST_ONLY_MARGIN, decode
from gec_eb_lib.scoring.scorer import scorer_versions
from gec_eb_lib.text.tokenisation import retokenise

SCORE_FILE = "score.json"


def outputs(space: Workspace, trained: Artifact, test: str) -> Artifact:
    def make(folder: Path) -> None:
        sources = [example.source for example in space.corpus(test)]
        found = decode(open_model(space, trained), sources, space.profile.beam, True, f"decoding {test}")
        write_content(folder, hypotheses=found)

    search = {"beam": space.profile.beam, "margin": BEST_ONLY_MARGIN}
    return space.artifact("outputs", 1, make, [trained], collective=True, test=space.digest(test), **search)


def best_outputs(decoded: Artifact) -> list[str]:
    return [hypotheses[0][0] for hypotheses in read_content(decoded.folder)["hypotheses"]]


def retokenised_outputs(space: Workspace, decoded: Artifact, test: str) -> list[str]:
    rows = zip(best_outputs(decoded), space.corpus(test), strict=True)
    return [
        retokenise(output, example.source, space.profile.spec(test).tokenisation) for output, example in rows
    ]


def score(space: Workspace, trained: Artifact, test: str) -> Artifact:
    spec, decoded = space.profile.spec(test), outputs(space, trained, test)

    def make(folder: Path) -> None:
        result = scoring.score(
            spec.metric, best_outputs(decoded), space.corpus(test), tokenisation=spec.tokenisation
        )
        result.save(folder / SCORE_FILE)

    return space.artifact(
        "score", 1, make, [decoded], metric=spec.metric, scorer=scorer_versions(spec.metric)
    )
