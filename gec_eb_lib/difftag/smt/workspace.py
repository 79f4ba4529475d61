"""The SMT system's two stages: counting on the training pairs, and tuning on the dev set."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from gec_eb_lib import scoring
from gec_eb_lib.difftag.smt import mira
from gec_eb_lib.difftag.smt.decoder import Output, translate
from gec_eb_lib.difftag.smt.model import FIRST_WEIGHTS, Features, SmtModel, count_model
from gec_eb_lib.difftag.tags import make_tags
from gec_eb_lib.difftag.workspaces import Plain
from gec_eb_lib.experiment.cache import Artifact, read_content, write_content
from gec_eb_lib.runtime.progress import progress
from gec_eb_lib.settings import Smt
from gec_eb_lib.text.examples import Example

Pool = dict[str, mira.Candidate]  # a dev sentence's outputs from all rounds so far


class SmtWorkspace(Plain):
    def trained(self, seed: int) -> Artifact:
        counted, settings = self._counted(), self.settings.smt

        def make(folder: Path) -> None:
            started = time.monotonic()
            rounds = self._tune(SmtModel.load(counted.folder), seed)
            logs = {"rounds": [{"round": number, "f": f} for number, (f, _) in enumerate(rounds)]}
            _, weights = max(rounds, key=lambda tried: tried[0])
            write_content(folder, weights=weights, logs=logs, seconds=round(time.monotonic() - started, 1))

        dev = self.digest(self.profile.dev)
        return self.artifact("smt-weights", 1, make, [counted], smt=settings, dev=dev, seed=seed)

    def n_parameters(self, trained: Artifact) -> int:
        """Only the tuned ones."""
        return len(read_content(trained.folder)["weights"])

    def outputs(self, trained: Artifact, corpus: str, bias: float | None) -> Artifact:
        return self.decoded(trained, corpus, None)

    def tagged(self, trained: Artifact, examples: list[Example], bias: float | None, label: str) -> list[str]:
        model, weights = SmtModel.load(self._counted().ensure()), read_content(trained.folder)["weights"]
        found = self._translate(model, weights, examples, 1, label)
        return [make_tags(e.source, row[0].text) for e, row in zip(examples, found, strict=True)]

    def _counted(self) -> Artifact:
        (stage,), own = self.system.stages(self.profile), self.settings.smt
        settings = replace(Smt(), phrase_length=own.phrase_length, options=own.options, order=own.order)

        def make(folder: Path) -> None:
            started = time.monotonic()
            count_model(self.examples(stage), settings).save(folder)
            write_content(folder, logs={}, seconds=round(time.monotonic() - started, 1))

        return self.artifact("smt", 1, make, smt=settings, data=self.data_key(stage))

    def _tune(self, model: SmtModel, seed: int) -> list[tuple[float, Features]]:
        """The weights that each round decodes with, and their F on the dev set."""
        settings, dev = self.settings.smt, self.corpus(self.profile.dev)
        pools: list[Pool] = [{} for _ in dev]
        weights, rounds = FIRST_WEIGHTS, []
        for number in range(settings.rounds + 1):
            if number:
                weights = mira.tune(
                    [list(pool.values()) for pool in pools], weights, settings, f"{seed} {number}"
                )
            n = settings.n_best if number < settings.rounds else 1
            found = self._translate(model, weights, dev, n, f"tuning, round {number} of {settings.rounds}")
            self._add(found, pools)
            counts = [pool[row[0].text].counts for pool, row in zip(pools, found, strict=True)]
            rounds.append((float(mira.f_scores(np.sum(counts, axis=0))), weights))
        return rounds

    def _add(self, found: list[list[Output]], pools: list[Pool]) -> None:
        """Each new output counts against the annotator that suits it best."""
        dev, style = self.corpus(self.profile.dev), self.profile.spec(self.profile.dev).tokenisation
        new = [(i, output) for i, row in enumerate(found) for output in row if output.text not in pools[i]]
        if new:
            texts, gold = [output.text for _, output in new], [dev[i] for i, _ in new]
            scored = scoring.score("m2", texts, gold, tokenisation=style)
            for (i, output), rows in zip(new, scored.statistics, strict=True):
                pools[i][output.text] = mira.Candidate(
                    output.features, rows[mira.f_scores(np.array(rows)).argmax()]
                )

    def _translate(
        self, model: SmtModel, weights: Features, examples: list[Example], n: int, label: str
    ) -> list[list[Output]]:
        sentences = progress(examples, label=label, unit="sentence")
        return [translate(model, weights, e.source, self.settings.smt.beam, n) for e in sentences]
