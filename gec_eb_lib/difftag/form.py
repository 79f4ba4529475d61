"""Models that write their changes as diff tags: how they read, and how their output is read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gec_eb_lib.analysis.thresholds import NBest
from gec_eb_lib.difftag.search import Search, decode_tags
from gec_eb_lib.difftag.tags import apply_tags, escape, make_tags, repair_tags
from gec_eb_lib.difftag.vocabulary import BorrowedTags
from gec_eb_lib.experiment.form import Form
from gec_eb_lib.models.model import Model
from gec_eb_lib.runtime.hardware import Hardware
from gec_eb_lib.text.examples import Example


class TaggedForm(Form):
    """Any method trains in it as it would on plain targets."""

    name = "diff tags"

    def as_read(self, examples: list[Example]) -> list[Example]:
        return [
            replace(
                e, source=escape(e.source), references=tuple(make_tags(e.source, t) for t in e.references[:1])
            )
            for e in examples
        ]

    def open(self, folder: Path, hardware: Hardware) -> Model:
        model = super().open(folder, hardware)
        model.vocabulary = BorrowedTags(model)
        return model

    def candidates(self, model: Model, sources: Sequence[str], n: int) -> list[list[tuple[str, float]]]:
        return decode_tags(model, sources, Search(n), "decoding candidates")

    def filled(self, model: Model, source: str, output: str) -> str:
        """The output with the words that the model could not write."""
        return output


@dataclass(frozen=True)
class TagDecoder:
    models: Sequence[Model]  # one
    form: TaggedForm
    search: Search

    def n_best(self, sources: Sequence[str], beam: int, label: str, rivals: bool = True) -> Sequence[NBest]:
        return self.n_best_of([Example(source, ()) for source in sources], beam, label, rivals)

    def n_best_of(self, examples: list[Example], beam: int, label: str, rivals: bool) -> Sequence[NBest]:
        """For sentences that may have a domain."""
        (model,), read = self.models, [example.source for example in self.form.as_read(examples)]
        found = decode_tags(model, read, replace(self.search, beam=beam), label)
        return [
            [
                (apply_tags(repair_tags(self.form.filled(model, source, text), example.source)), total)
                for text, total in (row if rivals else row[:1])
            ]
            for example, source, row in zip(examples, read, found, strict=True)
        ]
