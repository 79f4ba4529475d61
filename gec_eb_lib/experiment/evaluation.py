"""From trained models to their outputs, and from those to per-sentence statistics."""

import io
import zipfile
from collections.abc import Sequence
from pathlib import Path

from gec_eb_lib import scoring
from gec_eb_lib.analysis import thresholds
from gec_eb_lib.analysis.voting import vote
from gec_eb_lib.errors import GecError
from gec_eb_lib.experiment.base_model import base_model, open_model
from gec_eb_lib.experiment.cache import Artifact, read_content, write_content
from gec_eb_lib.experiment.fine_tuning import trained_model
from gec_eb_lib.experiment.workspace import Workspace
from gec_eb_lib.runs import is_vote
from gec_eb_lib.runtime.ownership import write_files
from gec_eb_lib.scoring.metrics import METRICS
from gec_eb_lib.search.decoding import RIVALS_MARGIN, decode_with_rivals
from gec_eb_lib.suffixes import ENSEMBLE
from gec_eb_lib.text.tokenisation import retokenise

SCORE_FILE = "score.json"


class Voters(list[Artifact]):
    """Models that decode apart and then vote, where an ensemble's decode together."""


def models_for(space: Workspace, system: str, seed: int, test: str = "") -> list[Artifact]:
    """The model, or an ensemble's or a vote's, that correct this test set; by default the first."""
    profile, partners = space.profile, space.of_partners()
    if is_vote(profile, system):
        return Voters(map(base_model, (space, *partners.values())))
    if system in partners:
        return [base_model(partners[system])]
    dev = profile.dev_for(test or profile.tests[0])
    if not system.endswith(ENSEMBLE):
        return [trained_model(space, system, seed, dev)]
    if len(profile.seeds) < 2:
        raise GecError(f"profile {profile.name}: {system} needs two or more `seeds` in the profile itself")
    return [trained_model(space, system.removesuffix(ENSEMBLE), each, dev) for each in sorted(profile.seeds)]


def outputs(space: Workspace, models: Sequence[Artifact], corpus: str) -> Artifact:
    """Each sentence's (output, total log-probability) pairs, best first."""
    if isinstance(models, Voters):
        return _voted(space, [outputs(space, [voter], corpus) for voter in models], corpus)

    def make(folder: Path) -> None:
        members = [open_model(space, trained) for trained in models]
        sources = [example.source for example in space.corpus(corpus)]
        found = decode_with_rivals(members, sources, space.profile.beam, f"decoding {corpus}")
        write_content(folder, hypotheses=found)

    search = {"beam": space.profile.beam, "margin": RIVALS_MARGIN}
    return space.artifact("outputs", 2, make, models, collective=True, test=space.digest(corpus), **search)


def _voted(space: Workspace, decoded: Sequence[Artifact], corpus: str) -> Artifact:
    def make(folder: Path) -> None:
        rows = zip(space.corpus(corpus), *(n_best(space, each, corpus) for each in decoded), strict=True)
        write_content(folder, hypotheses=[vote(example.source, n_bests) for example, *n_bests in rows])

    return space.artifact("votes", 1, make, decoded)


def n_best(space: Workspace, decoded: Artifact, corpus: str, n: int | None = None) -> list[thresholds.NBest]:
    """In the corpus's own tokenisation."""
    style = space.profile.spec(corpus).tokenisation
    rows = zip(read_content(decoded.folder)["hypotheses"], space.corpus(corpus), strict=True)
    return [[(retokenise(text, e.source, style), total) for text, total in row[:n]] for row, e in rows]


def retokenised_outputs(space: Workspace, decoded: Artifact, corpus: str) -> list[str]:
    return [row[0][0] for row in n_best(space, decoded, corpus, 1)]


def corrected(space: Workspace, decoded: Artifact, corpus: str) -> list[str]:
    """The same, decoded if need be. As with `score_of`, every process must call it."""
    decoded.ensure()
    return retokenised_outputs(space, decoded, corpus)


def score(space: Workspace, models: Sequence[Artifact], corpus: str) -> Artifact:
    return score_outputs(space, outputs(space, models, corpus), corpus)


def score_outputs(space: Workspace, decoded: Artifact, corpus: str, metric: str = "") -> Artifact:
    """By default in the corpus's own metric."""
    spec = space.profile.spec(corpus)
    metric = metric or spec.metric

    def make(folder: Path) -> None:
        best = [row[0][0] for row in read_content(decoded.folder)["hypotheses"]]
        result = scoring.score(metric, best, space.corpus(corpus), tokenisation=spec.tokenisation)
        result.save(folder / SCORE_FILE)

    return space.artifact("score", 1, make, [decoded], metric=metric, scorer=METRICS[metric].versions())


def read_score(scored: Artifact) -> scoring.Score:
    return scoring.Score.load(scored.folder / SCORE_FILE)


def score_of(scored: Artifact) -> scoring.Score:
    """Scores it if need be."""
    scored.ensure()
    return read_score(scored)


def sweep(space: Workspace, models: Sequence[Artifact], corpus: str) -> Artifact:
    """The statistics at each threshold on the edits' confidence."""
    decoded, scored = outputs(space, models, corpus), score(space, models, corpus)

    def make(folder: Path) -> None:
        swept = thresholds.sweep(read_score(scored), n_best(space, decoded, corpus), space.corpus(corpus))
        write_content(folder, **vars(swept))

    return space.artifact("sweep", 1, make, [decoded, scored], thresholds=thresholds.THRESHOLDS)


def write_submission(path: Path, corrected: Sequence[str]) -> None:
    """As BEA-2019 takes it: a zip of one text file, in no folder, with a tokenised sentence on each line."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        lines = "".join(" ".join(text.split()) + "\n" for text in corrected)
        archive.writestr(zipfile.ZipInfo(f"{path.stem}.txt"), lines, zipfile.ZIP_DEFLATED)
    write_files({path: content.getvalue()})
