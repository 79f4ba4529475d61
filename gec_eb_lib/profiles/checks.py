"""Stops at once for whatever would stop a run hours later."""

import importlib.util
from functools import cache
from itertools import product

from gec_eb_lib.corpora.catalogue import require_corpora, share_sentences
from gec_eb_lib.corpora.loading import load_corpus
from gec_eb_lib.corpora.overlap import seen_in
from gec_eb_lib.errors import GecError, unknown
from gec_eb_lib.models.backends.adapters import require_peft
from gec_eb_lib.profiles.profile import ADD_FAIRSEQ, Profile
from gec_eb_lib.scoring.gold import prepared_gold
from gec_eb_lib.scoring.metrics import METRICS
from gec_eb_lib.text.alignment import require_spacy_model
from gec_eb_lib.text.encoding import ENGLISH


def check_profile(profile: Profile) -> None:
    """Stops at once for whatever would stop the run hours later."""
    if not profile.tests:
        raise GecError(f"profile {profile.name}: it names no test set in `tests`")
    for stage in profile.stages:
        if stage.stream and (stage is profile.finetune or not stage.max_updates):
            raise GecError(f"profile {profile.name}: only a base stage with `max_updates` can be streamed")
    scored = [*profile.tests, *profile.extra_tests]
    reported = [*scored, *profile.submissions]
    if strangers := [test for test in profile.devs if test not in reported]:
        raise GecError(f"profile {profile.name}: " + unknown("test set in [devs]:", strangers[0], reported))
    for system in profile.ensembles:
        profile.for_system(system)
    require_corpora(map(profile.spec, profile.used_corpora))
    # The paper tunes on BEA dev for BEA test, so a test set's own dev set may be another's test set.
    learnt = [*product(profile.training_corpora, reported), *((profile.dev_for(t), t) for t in reported)]
    for name, test in learnt:
        if name and share_sentences(profile.spec(name), profile.spec(test)):
            own = [spec.label or spec.name for spec in map(profile.spec, (name, test)) if not spec.origin]
            problem = f"profile {profile.name}: models learn from {name}, so {test} cannot be reported"
            raise GecError(problem + f" ({' and '.join(own)}: the contents are the same)" * bool(own))
    _check_own_held_out_sets(profile, scored)
    if profile.augmentation.alignment == "errant" or any(
        METRICS[profile.spec(t).metric].needs_english for t in scored
    ):
        if profile.language != ENGLISH:
            raise GecError(
                f"profile {profile.name}: ERRANT knows English alone; "
                'use the alignment "plain", and a metric such as "m2"'
            )
        require_spacy_model()
    models = [profile.model, *(partner.model for partner in profile.partners)]
    if any(model.lora_rank for model in models):
        require_peft()
    if any(model.backend == "fairseq" for model in models) and not importlib.util.find_spec("fairseq"):
        raise GecError(f"profile {profile.name} needs fairseq. To add it: {ADD_FAIRSEQ}")


def _check_own_held_out_sets(profile: Profile, tests: list[str]) -> None:
    """Where a user's files are involved: each can be scored, and no dev set is its test set again."""
    load = cache(lambda name: load_corpus(profile.spec(name)))
    for name in (*tests, *profile.dev_corpora):
        if not profile.spec(name).origin:
            prepared_gold(load(name), profile.spec(name).tokenisation)
    for test in tests:
        if (dev := profile.dev_for(test)) and not (profile.spec(test).origin and profile.spec(dev).origin):
            n_of_test, n_of_dev = (
                len(seen_in(load(one), load(other), short_too=True))
                for one, other in ((test, dev), (dev, test))
            )
            if 2 * n_of_test > len(load(test)) or n_of_dev == len(load(dev)):
                test_label, dev_label = (profile.spec(name).label or name for name in (test, dev))
                raise GecError(
                    f"profile {profile.name}: the dev set ({dev_label}) holds {n_of_test:,} of the "
                    f"{len(load(test)):,} sentences of the test set ({test_label}). Models learn from it, so "
                    "that test set cannot be reported; give the dev set sentences of its own"
                )


def require_stages(profile: Profile, fine_tunes: bool = True) -> None:
    """Every system needs them, but the LSTMs and SMT of the second paper. A recipe may end at its base."""
    if not all(stage.corpora for stage in profile.base):
        raise GecError(f"profile {profile.name}: a training stage names no `corpora` in [[base]]")
    if fine_tunes and not profile.finetune.corpora:
        raise GecError(f"profile {profile.name}: a training stage names no `corpora` in [finetune]")
