"""The second paper's notebooks' view of a run folder: an `Experiment`, with what only tag systems have."""

from collections import Counter, deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gec_eb_lib.corpora.loading import stream_corpus
from gec_eb_lib.difftag.filters import KEPT, filtered, rules_for
from gec_eb_lib.difftag.kinds.tuned import Tuned
from gec_eb_lib.difftag.tags import make_tags
from gec_eb_lib.errors import GecError, unknown
from gec_eb_lib.experiment import Experiment
from gec_eb_lib.profiles import Profile, load_profile
from gec_eb_lib.profiles.profile import available
from gec_eb_lib.runtime.parameters import parse_names
from gec_eb_lib.scoring import Score

FALLBACK = ("word+bi", "smt")  # where the profile names none


class DiffTagExperiment:
    def __init__(
        self,
        profile: str | Path | Profile = "difftag",
        out: str | Path = "",
        systems: object = "",
        seeds: object = "",
        settings: object = "",
    ) -> None:
        """Empty arguments leave the profile's own choice; `out` then is PROFILE in GEC_EB_RUNS or ./runs."""
        own = profile if isinstance(profile, Profile) else load_profile(profile, settings)
        self.systems = parse_names(systems) or available(own.difftag.systems or FALLBACK)
        self.shared = shared = Experiment(profile, out, self.systems, seeds, settings=settings)
        self.profile, self.seeds = own, shared.profile.seeds
        self.out, self.figures = shared.out, shared.figures
        self.corpus, self.outputs = shared.corpus, shared.outputs
        self.results, self.chosen_results = shared.results, shared.chosen_results
        for system in self.systems:
            self._builder(system)

    def filter_counts(self) -> list[dict[str, Any]]:
        """For each training corpus, how many pairs each filter removes after those before it."""
        stages = (stage for name in self.systems for stage in self._builder(name).stages())
        rows = []
        for name in dict.fromkeys(corpus for stage in stages for corpus in stage.corpora):
            spec, rules = self.profile.spec(name), rules_for(name, self.profile.difftag)
            counts: Counter[str] = Counter()
            deque(
                filtered((pair for pair in stream_corpus(spec) if pair.references), rules, counts), maxlen=0
            )
            removed = {reason: counts[reason] for reason in (*rules, KEPT)}
            rows.append({"corpus": spec.label or name, "pairs": counts.total(), **removed})
        return rows

    def train(self, system: str, seed: int | None = None) -> dict[str, list[dict[str, Any]]]:
        """The last stage's logs: "updates" as in a `History`, or SMT's "rounds" with each one's dev F."""
        builder, seed = self.shared.trained(system, seed)
        return builder.models(seed)[0].content()["logs"]

    def tune(self, system: str, seed: int | None = None) -> dict[float, Score]:
        """The dev set's M2 score at each bias; nothing for a system without tags."""
        _, seed = self.shared.trained(system, seed)
        return self._builder(system).grid(seed)

    def measure(self, system: str, seed: int | None = None) -> dict[str, Score]:
        """Makes all that the results hold of one run; M2 scores by test set, at the dev set's best bias."""
        return {test: score for (test, _), score in self.shared.measure(system, seed).items()}

    def tagged(
        self, sentences: Sequence[str], system: str, seed: int | None = None, bias: float | None = None
    ) -> list[str]:
        """Tokenised sentences with the system's changes in tags; by default at the best bias."""
        builder, (_, seed) = self._builder(system), self.shared.trained(system, seed)
        options = builder.options(seed) | {"bias": builder.best_bias(seed) if bias is None else bias}
        decoder = builder.decoder(
            [m.folder for m in builder.models(seed)], options, builder.space.cache.hardware
        )
        sources = [" ".join(text.split()) for text in sentences]
        found = decoder.n_best(sources, builder.beam, "correcting", rivals=False)
        return [make_tags(source, row[0][0]) for source, row in zip(sources, found, strict=True)]

    def _builder(self, system: str) -> Tuned:
        if not isinstance(builder := self.shared.builder(system), Tuned):
            raise GecError(unknown("system", system, [*FALLBACK, f"{system}+plain", f"{system}+tags"]))
        return builder
