"""METHOD+plain and METHOD+tags: the profile's own model, with targets of either form."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gec_eb_lib.difftag.form import TagDecoder, TaggedForm
from gec_eb_lib.difftag.kinds.tuned import Tuned
from gec_eb_lib.difftag.search import Search
from gec_eb_lib.experiment import evaluation
from gec_eb_lib.experiment.cache import Artifact
from gec_eb_lib.experiment.fine_tuning import trained_model
from gec_eb_lib.experiment.form import Form
from gec_eb_lib.experiment.workspace import Workspace
from gec_eb_lib.runtime.hardware import Hardware
from gec_eb_lib.search.decoders import Decoder, ModelDecoder
from gec_eb_lib.settings import Stage
from gec_eb_lib.systems import System


class Plain(Tuned):
    """With no filter set, it shares its models and outputs with the first paper's method."""

    has_tags = needs_dev = False

    def __init__(self, system: System, space: Workspace) -> None:
        super().__init__(system, space, TaggedForm() if self.has_tags else Form(), is_own_model=True)

    def check(self) -> None:
        self.other(self.system.member).check()
        super().check()

    def stages(self) -> tuple[Stage, ...]:
        return (*self.profile.base, self.profile.for_system(self.system.member)[1].finetune)

    def models(self, seed: int, test: str = "") -> list[Artifact]:
        return [trained_model(self.space, self.system.member, seed)]

    def decoded(self, seed: int, corpus: str, bias: float | None) -> Artifact:
        return evaluation.outputs(self.space, self.models(seed), corpus)

    @staticmethod
    def decoder(folders: Sequence[Path], options: dict[str, Any], hardware: Hardware) -> Decoder:
        return ModelDecoder([Form().open(folders[0], hardware)])


class Tags(Plain):
    has_tags = needs_dev = True

    @property
    def beam(self) -> int:
        return self.settings.transformer_beam or self.profile.beam

    def biases(self) -> tuple[float, ...]:
        return tuple(sorted(set(self.settings.transformer_biases or self.settings.biases)))

    def decoded(self, seed: int, corpus: str, bias: float | None) -> Artifact:
        search = Search(self.beam, bias or 0.0, self.settings.constrained, self.settings.margin)
        return self.decoded_by_own_decoder(seed, corpus, bias, search=search)

    @staticmethod
    def decoder(folders: Sequence[Path], options: dict[str, Any], hardware: Hardware) -> Decoder:
        settings, form = options["difftag"], TaggedForm()
        search = Search(settings["beam"], options["bias"] or 0.0, settings["constrained"], settings["margin"])
        return TagDecoder([form.open(folders[0], hardware)], form, search)
