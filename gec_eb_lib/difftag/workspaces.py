"""A system in the first paper's run folder: how it is trained, and how it corrects.

`Plain` and `Tagged` train the profile's own model. The LSTMs and SMT subclass them.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gec_eb_lib.difftag.filters import filtered, rules_for
from gec_eb_lib.difftag.search import Search, decode_tags
from gec_eb_lib.difftag.systems import PLAIN, TAGS, System
from gec_eb_lib.difftag.tags import apply_tags, escape, make_tags, repair_tags
from gec_eb_lib.difftag.vocabulary import BorrowedTags
from gec_eb_lib.experiment import evaluation
from gec_eb_lib.experiment.cache import Artifact, write_content
from gec_eb_lib.experiment.fine_tuning import trained_model
from gec_eb_lib.experiment.workspace import Workspace
from gec_eb_lib.models.model import Model
from gec_eb_lib.profiles import Profile
from gec_eb_lib.search.decoding import decode
from gec_eb_lib.settings import Stage
from gec_eb_lib.text.examples import Example


class Plain(Workspace):
    """With no filter set, it shares its models and outputs with `Experiment`."""

    def __init__(self, profile: Profile, out: Path, system: System) -> None:
        # Rounding to bfloat16 would add up over an LSTM's steps, and SMT is the same at any precision.
        super().__init__(
            profile if system.kind in (PLAIN, TAGS) else replace(profile, precision="float32"), out
        )
        self.system, self.settings = system, profile.difftag

    def trainable(self, name: str, examples: Iterable[Example]) -> Iterable[Example]:
        return filtered(super().trainable(name, examples), rules_for(name, self.settings), Counter())

    def data_key(self, stage: Stage) -> dict[str, Any]:
        filters = {
            "lang8": [self.digest(name) for name in stage.corpora if name in self.settings.lang8],
            "max_source_words": self.settings.max_source_words,
            "max_target_words": self.settings.max_target_words,
        }
        return super().data_key(stage) | {name: value for name, value in filters.items() if value}

    def trained(self, seed: int) -> Artifact:
        return trained_model(self, self.system.method, seed)

    def n_parameters(self, trained: Artifact) -> int:
        return sum(parameter.numel() for parameter in self.open(trained.folder).module.parameters())

    def outputs(self, trained: Artifact, corpus: str, bias: float | None) -> Artifact:
        return evaluation.outputs(self, [trained], corpus)

    def tagged(self, trained: Artifact, examples: list[Example], bias: float | None, label: str) -> list[str]:
        """Each source with the system's changes in tags."""
        sources = [example.source for example in examples]
        found = decode(self.open(trained.folder), sources, self.profile.beam, True, label)
        return [make_tags(source, row[0][0]) for source, row in zip(sources, found, strict=True)]

    def decoded(self, trained: Artifact, corpus: str, bias: float | None, **key: Any) -> Artifact:
        """What `tagged` makes of a corpus, in the form of `evaluation.outputs`."""

        def make(folder: Path) -> None:
            label = f"decoding {corpus}" + ("" if bias is None else f", bias {bias:g}")
            found = self.tagged(trained, self.corpus(corpus), bias, label)
            write_content(folder, hypotheses=[[(apply_tags(text), 0.0)] for text in found])

        return self.artifact("tagged", 1, make, [trained], collective=True, test=self.digest(corpus), **key)


class Tagged(Plain):
    """Any method trains in it as it would on plain targets."""

    @property
    def beam(self) -> int:
        return self.settings.transformer_beam or self.profile.beam

    def as_read(self, examples: list[Example]) -> list[Example]:
        return [
            replace(
                e, source=escape(e.source), references=tuple(make_tags(e.source, t) for t in e.references[:1])
            )
            for e in examples
        ]

    def open(self, folder: Path) -> Model:
        model = super().open(folder)
        model.vocabulary = BorrowedTags(model)
        return model

    def n_best(self, model: Model, sources: Sequence[str], n: int) -> list[list[tuple[str, float]]]:
        return decode_tags(model, sources, Search(n), "decoding candidates")

    def data_key(self, stage: Stage) -> dict[str, Any]:
        return super().data_key(stage) | {"targets": "diff tags"}

    def outputs(self, trained: Artifact, corpus: str, bias: float | None) -> Artifact:
        return self.decoded(trained, corpus, bias, search=self.search(bias))

    def tagged(self, trained: Artifact, examples: list[Example], bias: float | None, label: str) -> list[str]:
        model, sources = self.open(trained.folder), [example.source for example in self.as_read(examples)]
        found = decode_tags(model, sources, self.search(bias), label)
        return [
            repair_tags(self.filled(model, source, row[0][0]), example.source)
            for example, source, row in zip(examples, sources, found, strict=True)
        ]

    def filled(self, model: Model, source: str, output: str) -> str:
        """The output with the words that the model could not write."""
        return output

    def search(self, bias: float | None) -> Search:
        return Search(self.beam, bias or 0.0, self.settings.constrained, self.settings.margin)
