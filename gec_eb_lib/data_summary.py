"""What a profile's data is, role by role, before anything is trained on it."""

import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import Any

from gec_eb_lib.corpora.loading import load_corpus, stream_corpus, tables_of
from gec_eb_lib.corpora.overlap import seen_in
from gec_eb_lib.errors import GecWarning
from gec_eb_lib.profiles import Profile
from gec_eb_lib.text.encoding import ENGLISH
from gec_eb_lib.text.examples import Example

SEEN = "also in training"
N_SAMPLED = 200  # sentences that the script is judged by
N_SHOWN = 2  # pairs of each table


def describe_data(profile: Profile) -> list[dict[str, Any]]:
    """A row for each corpus in each role."""
    stages = {f"base stage {number}": stage for number, stage in enumerate(profile.base, 1)}
    for partner in profile.partners:
        stages |= {f"{partner.name}, stage {number}": stage for number, stage in enumerate(partner.base, 1)}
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
        n_seen = _count_seen(profile, examples, profile.training_corpora)
        rows.append(_row(profile, role, name, examples) | {SEEN: n_seen})
    return rows


def describe_columns(profile: Profile) -> list[str]:
    """For each of the user's tables, the columns that were taken and its first pairs with a change."""
    own = (spec for spec in map(profile.spec, profile.used_corpora) if not spec.origin)
    paragraphs = []
    for path, table in {path: table for spec in own for path, table in tables_of(spec).items()}.items():
        opening = sorted(islice(table.examples, N_SAMPLED), key=lambda pair: pair.source == pair.target)
        pairs = (f"  source: {pair.source}\n  target: {pair.target}" for pair in opening[:N_SHOWN])
        paragraphs.append("\n".join([f"{path.name} is read as {table.layout}", *pairs]))
    return paragraphs


def count_overlap(profile: Profile) -> list[dict[str, Any]]:
    """How many held-out sentences the models also learn from, where a user's files are involved.

    The public corpora come with splits of their makers' choosing.
    """
    rows = []
    for role, name in _held_out(profile):
        spec, devs = profile.spec(name), [profile.dev_for(name)] * (role == "test")
        for place, others in (("the training data", profile.training_corpora), ("its dev set", devs)):
            others = [other for other in others if other and not (spec.origin and profile.spec(other).origin)]
            if others and (n_seen := _count_seen(profile, examples := load_corpus(spec), others)):
                counts = {"n_seen": n_seen, "n_sentences": len(examples)}
                rows.append(
                    {"corpus": name, "label": spec.label or name, "role": role, "in": place, **counts}
                )
    return rows


def overlap_sentence(row: dict[str, Any]) -> str:
    """For a row of `count_overlap`."""
    return (
        f"{row['n_seen']:,} of the {row['n_sentences']:,} sentences of "
        f"the {row['role']} set ({row['label']}) "
        f"are also in {row['in']}, so scores on them are too good."
    )


def warn_unless_english(profile: Profile, name: str, examples: Sequence[Example]) -> None:
    spec = profile.spec(name)
    if not spec.origin and profile.language == ENGLISH and not _is_latin(examples[:N_SAMPLED]):
        message = f'{spec.label or name} is not English; say so with a line such as language = "uk"'
        warnings.warn(message, GecWarning, stacklevel=2)


def _count_seen(profile: Profile, examples: Sequence[Example], corpora: Iterable[str]) -> int:
    return len(seen_in(examples, chain.from_iterable(stream_corpus(profile.spec(name)) for name in corpora)))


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
