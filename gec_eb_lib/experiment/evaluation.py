"""From trained models to their outputs, and from those to per-sentence statistics."""

import io
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gec_eb_lib import scoring
from gec_eb_lib.analysis import thresholds
from gec_eb_lib.analysis.voting import vote
from gec_eb_lib.experiment.cache import Artifact, read_content, write_content
from gec_eb_lib.experiment.workspace import Workspace
from gec_eb_lib.runtime.ownership import write_files
from gec_eb_lib.scoring.metrics import METRICS
from gec_eb_lib.search.decoders import RIVALS_MARGIN, ModelDecoder
from gec_eb_lib.text.tokenisation import retokenised

SCORE_FILE = "score.json"
VOTE_VERSION = 2  # of the rule


def outputs(space: Workspace, models: Sequence[Artifact], corpus: str) -> Artifact:
    """Each sentence's (output, total log-probability) pairs, best first."""

    def make(folder: Path) -> None:
        decoder = ModelDecoder([space.open(trained) for trained in models])
        sources = [example.source for example in space.corpora.load(corpus)]
        write_content(folder, hypotheses=decoder.n_best(sources, space.profile.beam, f"decoding {corpus}"))

    search = {"beam": space.profile.beam, "margin": RIVALS_MARGIN}
    return space.cache.artifact(
        "outputs", 2, make, models, collective=True, test=space.corpora.digest(corpus), **search
    )


def voted(space: Workspace, decoded: Sequence[Artifact], corpus: str) -> Artifact:
    def make(folder: Path) -> None:
        rows = zip(
            space.corpora.load(corpus), *(n_best(space, each, corpus) for each in decoded), strict=True
        )
        write_content(folder, hypotheses=[vote(example.source, n_bests) for example, *n_bests in rows])

    return space.cache.artifact("votes", VOTE_VERSION, make, decoded)


def n_best(space: Workspace, decoded: Artifact, corpus: str, n: int | None = None) -> list[thresholds.NBest]:
    """In the corpus's own tokenisation."""
    style = space.profile.spec(corpus).tokenisation
    rows = zip(read_content(decoded.folder)["hypotheses"], space.corpora.load(corpus), strict=True)
    return [retokenised(row[:n], example.source, style) for row, example in rows]


def retokenised_outputs(space: Workspace, decoded: Artifact, corpus: str) -> list[str]:
    return [row[0][0] for row in n_best(space, decoded, corpus, 1)]


def corrected(space: Workspace, decoded: Artifact, corpus: str) -> list[str]:
    """The same, decoded if need be. As with `score_of`, every process must call it."""
    decoded.ensure()
    return retokenised_outputs(space, decoded, corpus)


def score(space: Workspace, decoded: Artifact, corpus: str, metric: str = "") -> Artifact:
    """By default in the corpus's own metric."""
    spec = space.profile.spec(corpus)
    metric = metric or spec.metric

    def make(folder: Path) -> None:
        best = [row[0][0] for row in read_content(decoded.folder)["hypotheses"]]
        result = scoring.score(metric, best, space.corpora.load(corpus), tokenisation=spec.tokenisation)
        result.save(folder / SCORE_FILE, force=True)

    key: dict[str, Any] = {"references": "extracted"} if spec.extract_edits else {}
    key |= {"metric": metric, "scorer": METRICS[metric].versions()}
    return space.cache.artifact("score", 1, make, [decoded], **key)


def read_score(scored: Artifact) -> scoring.Score:
    return scoring.Score.load(scored.folder / SCORE_FILE)


def score_of(scored: Artifact) -> scoring.Score:
    """Scores it if need be."""
    scored.ensure()
    return read_score(scored)


def sweep(space: Workspace, decoded: Artifact, corpus: str) -> Artifact:
    """The statistics at each threshold on the edits' confidence."""
    scored = score(space, decoded, corpus)

    def make(folder: Path) -> None:
        swept = thresholds.sweep(
            read_score(scored), n_best(space, decoded, corpus), space.corpora.load(corpus)
        )
        write_content(folder, **vars(swept))

    return space.cache.artifact("sweep", 1, make, [decoded, scored], thresholds=thresholds.THRESHOLDS)


def write_submission(path: Path, corrected: Sequence[str]) -> None:
    """As BEA-2019 takes it: a zip of one text file, in no folder, with a tokenised sentence on each line."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        lines = "".join(" ".join(text.split()) + "\n" for text in corrected)
        archive.writestr(zipfile.ZipInfo(f"{path.stem}.txt"), lines, zipfile.ZIP_DEFLATED)
    write_files({path: content.getvalue()})
