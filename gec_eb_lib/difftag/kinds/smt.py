"""The SMT system's two stages: counting on the training pairs, and tuning on the dev set."""

import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gec_eb_lib import scoring, settings
from gec_eb_lib.analysis.thresholds import NBest
from gec_eb_lib.difftag.kinds.tuned import Tuned
from gec_eb_lib.difftag.smt import mira
from gec_eb_lib.difftag.smt.decoder import Output, translate
from gec_eb_lib.difftag.smt.model import FIRST_WEIGHTS, Features, SmtModel, count_model
from gec_eb_lib.errors import GecWarning
from gec_eb_lib.experiment.cache import Artifact, read_content, write_content
from gec_eb_lib.experiment.form import Form
from gec_eb_lib.experiment.workspace import Workspace
from gec_eb_lib.models.model import Model
from gec_eb_lib.runtime.hardware import Hardware
from gec_eb_lib.runtime.progress import progress
from gec_eb_lib.search.decoders import Decoder
from gec_eb_lib.systems import System

Pool = dict[str, mira.Candidate]  # a dev sentence's outputs from all rounds so far


@dataclass(frozen=True)
class SmtDecoder:
    counts: SmtModel
    weights: Features
    stack: int  # its own beam: hypotheses that are kept for each source position
    models: Sequence[Model] = ()

    def n_best(self, sources: Sequence[str], beam: int, label: str, rivals: bool = True) -> Sequence[NBest]:
        found = self.translate(sources, beam if rivals else 1, label)
        return [[(output.text, output.score) for output in row] for row in found]

    def translate(self, sources: Sequence[str], n: int, label: str) -> list[list[Output]]:
        shown = progress(sources, label=label, unit="sentence")
        return [translate(self.counts, self.weights, source, self.stack, n) for source in shown]


class Smt(Tuned):
    has_tags = False

    def __init__(self, system: System, space: Workspace) -> None:
        super().__init__(system, space, Form())

    def stages(self) -> tuple[settings.Stage, ...]:
        return (settings.Stage(self.profile.difftag_corpora),)

    def models(self, seed: int, test: str = "") -> list[Artifact]:
        """The tuned weights, and the counts."""
        counted = self._counted()

        def make(folder: Path) -> None:
            started = time.monotonic()
            rounds = self._tune(SmtModel.load(counted.folder), seed)
            logs = {"rounds": [{"round": number, "f": f} for number, (f, _) in enumerate(rounds)]}
            _, weights = max(rounds, key=lambda tried: tried[0])
            write_content(folder, weights=weights, logs=logs, seconds=round(time.monotonic() - started, 1))

        key: dict[str, Any] = {
            "smt": self.settings.smt,
            "dev": self.space.corpora.digest(self.profile.dev),
            "seed": seed,
        }
        return [self.space.cache.artifact("smt-weights", 1, make, [counted], **key), counted]

    def n_parameters(self, seed: int) -> int:
        """Only the tuned ones."""
        return len(read_content(self.models(seed)[0].folder)["weights"])

    def decoded(self, seed: int, corpus: str, bias: float | None) -> Artifact:
        return self.decoded_by_own_decoder(seed, corpus, None)

    @staticmethod
    def decoder(folders: Sequence[Path], options: dict[str, Any], hardware: Hardware) -> Decoder:
        weights, counts = folders
        return SmtDecoder(
            SmtModel.load(counts), read_content(weights)["weights"], options["difftag"]["smt"]["beam"]
        )

    def _counted(self) -> Artifact:
        (stage,), own, pairs = self.stages(), self.settings.smt, self.space.pairs
        counting = settings.Smt(own.phrase_length, own.options, own.order)

        def make(folder: Path) -> None:
            started = time.monotonic()
            count_model(pairs.examples(stage), counting).save(folder)
            write_content(folder, logs={}, seconds=round(time.monotonic() - started, 1))

        return self.space.cache.artifact("smt", 1, make, smt=counting, data=pairs.key(stage))

    def _tune(self, counts: SmtModel, seed: int) -> list[tuple[float, Features]]:
        """The weights that each round decodes with, and their F on the dev set."""
        own, sources = self.settings.smt, [e.source for e in self.space.corpora.load(self.profile.dev)]
        pools: list[Pool] = [{} for _ in sources]
        weights, rounds = FIRST_WEIGHTS, []
        for number in range(own.rounds + 1):
            if number:
                weights = mira.tune([list(pool.values()) for pool in pools], weights, own, f"{seed} {number}")
            n, label = own.n_best if number < own.rounds else 1, f"tuning, round {number} of {own.rounds}"
            found = SmtDecoder(counts, weights, own.beam).translate(sources, n, label)
            self._add(found, pools)
            totals = np.sum(
                [pool[row[0].text].counts for pool, row in zip(pools, found, strict=True)], axis=0
            )
            rounds.append((float(mira.f_scores(totals)), weights))
        return rounds

    def _add(self, found: list[list[Output]], pools: list[Pool]) -> None:
        """Each new output counts against the annotator that suits it best."""
        dev, style = (
            self.space.corpora.load(self.profile.dev),
            self.profile.spec(self.profile.dev).tokenisation,
        )
        new = [(i, output) for i, row in enumerate(found) for output in row if output.text not in pools[i]]
        if new:
            texts, gold = [output.text for _, output in new], [dev[i] for i, _ in new]
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", GecWarning)  # an n-best list is meant to hold bad outputs
                scored = scoring.score("m2", texts, gold, tokenisation=style)
            for (i, output), rows in zip(new, scored.statistics, strict=True):
                best = rows[mira.f_scores(np.array(rows)).argmax()]
                pools[i][output.text] = mira.Candidate(output.features, best)
