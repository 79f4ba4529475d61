"""The first paper's stages and run folder, with filtered training pairs and with tagged targets."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gec_eb_lib.difftag.filters import filtered, rules_for
from gec_eb_lib.difftag.search import Search, decode_tags
from gec_eb_lib.difftag.tags import escape, make_tags
from gec_eb_lib.difftag.vocabulary import BorrowedTags
from gec_eb_lib.experiment.workspace import Workspace
from gec_eb_lib.models.model import Model
from gec_eb_lib.settings import Stage
from gec_eb_lib.text.examples import Example


class Filtered(Workspace):
    def trainable(self, name: str, examples: Iterable[Example]) -> Iterable[Example]:
        return filtered(super().trainable(name, examples), rules_for(name, self.profile.difftag), Counter())

    def data_key(self, stage: Stage) -> dict[str, Any]:
        settings = self.profile.difftag
        filters = {
            "lang8": [self.digest(name) for name in stage.corpora if name in settings.lang8],
            "max_source_words": settings.max_source_words,
            "max_target_words": settings.max_target_words,
        }
        return super().data_key(stage) | {name: value for name, value in filters.items() if value}


class Tagged(Filtered):
    """Any method trains in it as it would on plain targets."""

    def as_read(self, examples: list[Example]) -> list[Example]:
        return [
            replace(e, source=escape(e.source), references=tuple(make_tags(e.source, t) for t in e.references[:1]))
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

    def best_tags(self, model: Model, examples: list[Example], search: Search, label: str) -> list[str]:
        sources = [example.source for example in self.as_read(examples)]
        return [row[0][0] for row in decode_tags(model, sources, search, label)]
