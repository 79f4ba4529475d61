"""What a profile's data is, role by role, before anything is trained on it."""

import unicodedata
import warnings
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any

from gec_eb_lib.errors import GecWarning
from gec_eb_lib.profiles import ENGLISH, Profile
from gec_eb_lib.text.corpora import load_corpus, stream_corpus
from gec_eb_lib.text.examples import Example
from gec_eb_lib.text.overlap import seen_in_training

SEEN = "also in training"
N_SAMPLED = 200  # sentences that the script is judged by


def describe_data(profile: Profile) -> list[dict[str, Any]]:
    """A row for each corpus in each role."""
    stages = {f"base stage {number}": stage for number, stage in enumerate(profile.base, 1)}
    rows = []
    for role, stage in (stages | {"fine-tuning": profile.finetune}).items():
        role += f" (uses at most {stage.max_sentences:,})" if stage.max_sentences else ""
        rows += [_row(profile, role, name, stream_corpus(profile.spec(name))) for name in stage.corpora]
    for name in dict.fromkeys(
        [*profile.difftag.corpora, *(n for s in profile.difftag.stages for n in s.corpora)]
    ):
        rows.append(_row(profile, "LSTMs and SMT", name, stream_corpus(profile.spec(name))))
    for role, name in _held_out(profile):
        examples = load_corpus(profile.spec(name))
        training = chain.from_iterable(stream_corpus(profile.spec(n)) for n in profile.training_corpora)
        n_seen = len(seen_in_training(examples, training))
        rows.append(_row(profile, role, name, examples) | {SEEN: n_seen})
    return rows


def warn_about_training_data(
    profile: Profile, name: str, examples: Sequence[Example], load: Callable[[str], list[Example]]
) -> None:
    """Where a user's files are involved. The public corpora come with splits of their makers' choosing."""
    spec = profile.spec(name)
    if not spec.origin and profile.language == ENGLISH and not _is_latin(examples[:N_SAMPLED]):
        _warn(f'{spec.label or name} is not English; say so with a line such as language = "uk"')
    for role, other in _held_out(profile):
        held_out = profile.spec(other)
        if not (spec.origin and held_out.origin) and (seen := seen_in_training(load(other), examples)):
            _warn(
                f"{len(seen):,} of the {len(load(other)):,} sentences of the {role} set "
                f"({held_out.label or other}) are also in the training data ({spec.label or name}), "
                f"such as {load(other)[seen[0]].source[:80]!r}; scores on them are too good"
            )


def _held_out(profile: Profile) -> list[tuple[str, str]]:
    tests = [*profile.tests, *profile.extra_tests, *profile.submissions]
    return [("dev", name) for name in profile.dev_corpora] + [("test", name) for name in tests]


def _row(profile: Profile, role: str, name: str, examples: Iterable[Example]) -> dict[str, Any]:
    n_sentences = n_erroneous = n_references = 0
    for example in examples:
        n_sentences += 1
        n_erroneous += bool(example.references) and example.source != example.target
        n_references = max(n_references, len(example.references))
    counts = {"sentences": n_sentences, "erroneous": n_erroneous, "references": n_references}
    return {"role": role, "data": profile.spec(name).label or name, **counts, SEEN: ""}


def _is_latin(examples: Sequence[Example]) -> bool:
    letters = [letter for example in examples for letter in example.source if letter.isalpha()]
    return 2 * sum("LATIN" in unicodedata.name(letter, "") for letter in letters) >= len(letters)


def _warn(message: str) -> None:
    warnings.warn(message, GecWarning, stacklevel=3)
