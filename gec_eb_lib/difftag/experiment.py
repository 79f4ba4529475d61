"""The notebooks' view of the second paper. Whatever is asked for is made if missing, and reused if there."""

import json
from collections import Counter, deque
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

from gec_eb_lib.corpora.loading import stream_corpus
from gec_eb_lib.difftag import measuring
from gec_eb_lib.difftag.filters import KEPT, filtered, rules_for
from gec_eb_lib.difftag.lstm.workspace import LstmWorkspace
from gec_eb_lib.difftag.smt.workspace import SmtWorkspace
from gec_eb_lib.difftag.systems import (
    FALLBACK,
    PLAIN,
    SMT,
    TAGS,
    System,
    available,
    check_systems,
    require_fairseq,
    with_systems,
)
from gec_eb_lib.difftag.workspaces import Plain, Tagged
from gec_eb_lib.experiment import evaluation, record
from gec_eb_lib.experiment.cache import Artifact, read_content
from gec_eb_lib.experiment.workspace import Workspace
from gec_eb_lib.merging import merge_results
from gec_eb_lib.profiles import Profile, load_profile
from gec_eb_lib.results import Results
from gec_eb_lib.results.results import DiffTagRun
from gec_eb_lib.runtime.files import run_folder, short_digest
from gec_eb_lib.runtime.parameters import parse_names, parse_seeds
from gec_eb_lib.scoring import Score
from gec_eb_lib.text.examples import Example

WORKSPACES: dict[str, type[Plain]] = {PLAIN: Plain, TAGS: Tagged, SMT: SmtWorkspace}


class DiffTagExperiment:
    def __init__(
        self,
        profile: str | Path | Profile = "difftag",
        out: str | Path = "",
        systems: object = "",
        seeds: object = "",
    ) -> None:
        """Empty arguments leave the profile's own choice; `out` then is PROFILE in GEC_EB_RUNS or ./runs."""
        own = profile if isinstance(profile, Profile) else load_profile(profile)
        self.systems = parse_names(systems) or available(own.difftag.systems or FALLBACK)
        self.seeds = parse_seeds(seeds) or own.seeds
        self.profile = with_systems(own, self.systems)
        check_systems(own, self.systems)
        self.out = run_folder(out, own.name)
        self.figures = self.out / "figures"
        self._common = Workspace(self.profile, self.out)
        self._spaces: dict[str, Plain] = {}

    def corpus(self, name: str) -> list[Example]:
        return self._common.corpus(name)

    def filter_counts(self) -> list[dict[str, Any]]:
        """For each training corpus, how many pairs each filter removes after those before it."""
        stages = (stage for name in self.systems for stage in System(name).stages(self.profile))
        rows = []
        for name in dict.fromkeys(corpus for stage in stages for corpus in stage.corpora):
            spec, rules = self.profile.spec(name), rules_for(name, self.profile.difftag)
            counts: Counter[str] = Counter()
            deque(filtered(self._common.trainable(name, stream_corpus(spec)), rules, counts), maxlen=0)
            removed = {reason: counts[reason] for reason in (*rules, KEPT)}
            rows.append({"corpus": spec.label or name, "pairs": counts.total(), **removed})
        return rows

    def train(self, system: str, seed: int = 1) -> dict[str, list[dict[str, Any]]]:
        """The last stage's logs: "updates" as in a `History`, or SMT's "rounds" with each one's dev F."""
        return self._trained(system, seed)[1].content()["logs"]

    def tune(self, system: str, seed: int = 1) -> dict[float, Score]:
        """The dev set's M2 score at each bias; nothing for a system without tags."""
        grid = measuring.grid(*self._trained(system, seed))
        return {bias: evaluation.score_of(artifact) for bias, artifact in grid.items()}

    def measure(self, system: str, seed: int = 1) -> dict[str, Score]:
        """Makes all that the results hold of one run; M2 scores by test set, at the dev set's best bias."""
        space, trained = self._trained(system, seed)
        return {t: evaluation.score_of(measuring.measured(space, trained, t)) for t in self.profile.tests}

    def is_measured(self, system: str, seed: int = 1) -> bool:
        """Changes nothing."""
        space = self._space(system)
        return all(measuring.measured(space, space.trained(seed), t).is_whole() for t in self.profile.tests)

    def outputs(self, test: str, system: str, seed: int = 1) -> list[str]:
        """At the best bias, without tags, in the test set's own tokenisation."""
        space, trained = self._trained(system, seed)
        decoded = space.outputs(trained, test, measuring.best_bias(space, trained))
        return evaluation.corrected(space, decoded, test)

    def tagged(
        self, sentences: Sequence[str], system: str, seed: int = 1, bias: float | None = None
    ) -> list[str]:
        """Tokenised sentences with the system's changes in tags; by default at the best bias."""
        space, trained = self._trained(system, seed)
        bias = measuring.best_bias(space, trained) if bias is None else bias
        return space.tagged(
            trained, [Example(" ".join(text.split()), ()) for text in sentences], bias, "correcting"
        )

    def results(self) -> Results:
        """Adds what has been measured for these systems and seeds to `out`/results, and returns all there.

        It trains and decodes nothing. Results of other settings move to `out`/earlier-results.
        """
        profile = self.profile
        new = Results(
            profile.name,
            self._common.notice(),
            record.profile_record(self._common),
            fingerprints=self._keys(),
        )
        new.labels.update({system.name: system.label for system in profile.systems if system.label})
        for test, system, seed in product(profile.tests, self.systems, self.seeds):
            space = self._space(system)
            if (run := measuring.measured(space, space.trained(seed), test)).exists():
                new.difftag_runs[test, system, seed] = DiffTagRun(**read_content(run.folder))
                new.difftag_scores[test, system, seed] = evaluation.read_score(run)
        return merge_results(new, self.out / "results", set_aside=self.out / "earlier-results")

    def _space(self, name: str) -> Plain:
        if name not in self._spaces:
            check_systems(self.profile, [name])
            kind = WORKSPACES.get(System(name).kind, LstmWorkspace)
            self._spaces[name] = kind(self.profile, self.out, System(name))
            self._spaces[name].share_corpora(self._common)
        return self._spaces[name]

    def _trained(self, system: str, seed: int) -> tuple[Plain, Artifact]:
        require_fairseq([system])
        trained = self._space(system).trained(seed)
        trained.ensure()
        return self._space(system), trained

    def _keys(self) -> dict[str, str]:
        """Fingerprints, also for the profile's systems that were not chosen, so that their results hold."""
        keys: dict[str, object] = {f"difftag test {t}": self._common.digest(t) for t in self.profile.tests}
        for name in dict.fromkeys([*self.systems, *self.profile.difftag.systems]):
            space = self._space(name).on_any_machine()
            trained = space.trained(0)
            needs = measuring.measured(space, trained, self.profile.tests[0]).recipe["needs"]
            search = space.outputs(trained, self.profile.tests[0], None).recipe["settings"] | {"test": None}
            keys[f"difftag system {name}"] = [needs, search]
        return {name: short_digest(json.dumps(key, sort_keys=True)) for name, key in keys.items()}
