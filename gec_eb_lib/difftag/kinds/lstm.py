"""WORD, CHARCNN and CHAR, each with a bidirectional encoder (+BI) or a domain token (+DOM), or both."""

import importlib.util
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import torch

from gec_eb_lib.difftag.form import TagDecoder, TaggedForm
from gec_eb_lib.difftag.kinds.tuned import Tuned
from gec_eb_lib.difftag.lstm.model import LstmModel
from gec_eb_lib.difftag.lstm.neighbours import neighbour_vectors
from gec_eb_lib.difftag.lstm.network import start_from
from gec_eb_lib.difftag.lstm.symbols import UNK, UNKNOWN, count_symbols
from gec_eb_lib.difftag.search import Search
from gec_eb_lib.difftag.tags import apply_tags
from gec_eb_lib.errors import GecError, unknown
from gec_eb_lib.experiment.base_model import STREAM_WINDOW, base_stage
from gec_eb_lib.experiment.cache import Artifact
from gec_eb_lib.experiment.workspace import Workspace
from gec_eb_lib.models.model import Model
from gec_eb_lib.profiles.profile import ADD_FAIRSEQ
from gec_eb_lib.runtime.hardware import Hardware
from gec_eb_lib.search.decoders import Decoder
from gec_eb_lib.settings import Stage
from gec_eb_lib.systems import System
from gec_eb_lib.text.examples import Example, tokens

NO_DOMAIN = "?"


@dataclass(frozen=True)
class LstmForm(TaggedForm):
    has_domains: bool

    def as_read(self, examples: list[Example]) -> list[Example]:
        tagged = super().as_read(examples)
        return [
            replace(e, source=f"{_word(e.domain)} {e.source}") if e.source and self.has_domains else e
            for e in tagged
        ]

    def open(self, folder: Path, hardware: Hardware) -> Model:
        return LstmModel.load(folder, hardware)

    def filled(self, model: Model, source: str, output: str) -> str:
        """Each <unk> becomes the source word that the model attended to most as it wrote it."""
        assert isinstance(model, LstmModel)
        symbols, written = model.vocabulary, tokens(output)
        words = symbols.words_to_copy(source)
        if UNKNOWN not in written or symbols.unit == "char" or not words:
            return output
        weights = model.attention(symbols.encode_source(source), symbols.encode(output))  # (T, S)
        attended = weights[:, -len(words) - 1 : -1].argmax(1).tolist()
        return " ".join(words[attended[t]] if word == UNKNOWN else word for t, word in enumerate(written))


class Lstm(Tuned):
    def __init__(self, system: System, space: Workspace) -> None:
        self.unit, *extras = system.name.split("+")
        self.is_bidirectional, self.has_domains = "bi" in extras, "dom" in extras
        self.own = getattr(space.profile.difftag, self.unit)
        super().__init__(system, space, LstmForm(self.has_domains))

    def check(self) -> None:
        if not importlib.util.find_spec("fairseq"):
            raise GecError(f"{self.system.name} needs fairseq. To add it: {ADD_FAIRSEQ}")
        if not self.own.stages:
            needs = f"profile {self.profile.name}: {self.system.name} needs"
            raise GecError(f"{needs} a stage of training; add [[difftag.{self.unit}.stages]]")
        super().check()

    def stages(self) -> tuple[Stage, ...]:
        # The paper's limits leave out the end symbol, the domain's token and CHAR's first space.
        spare, corpora = 1 + self.has_domains + (self.unit == "char"), self.profile.difftag_corpora
        return tuple(
            replace(s, corpora=s.corpora or corpora, max_length=s.max_length + spare) for s in self.own.stages
        )

    @property
    def beam(self) -> int:
        return self.settings.beam

    def biases(self) -> tuple[float, ...]:
        return tuple(sorted(set(self.own.biases or self.settings.biases)))

    def models(self, seed: int, test: str = "") -> list[Artifact]:
        model = self._initial(seed)
        for stage in self.stages():
            model = base_stage(self.space, stage, model, seed)
        return [model]

    def decoded(self, seed: int, corpus: str, bias: float | None) -> Artifact:
        search = _search(asdict(self.settings), self.unit, bias)
        return self.decoded_by_own_decoder(seed, corpus, bias, search=search)

    @staticmethod
    def decoder(folders: Sequence[Path], options: dict[str, Any], hardware: Hardware) -> Decoder:
        model = LstmModel.load(folders[0], Hardware(hardware.device))
        search = _search(options["difftag"], model.vocabulary.unit, options["bias"])
        return TagDecoder([model], LstmForm(bool(model.vocabulary.domains)), search)

    def _initial(self, seed: int) -> Artifact:
        pairs, shape = self.space.pairs, self.own.shape
        # The vocabulary is that of the real pairs: a synthetic misspelling is no word.
        stages = list(
            dict.fromkeys(Stage(s.corpora, s.max_sentences, stream=s.stream) for s in self.stages())
        )

        def make(folder: Path) -> None:
            seen = (next(pairs.windows(s, STREAM_WINDOW)) if s.stream else pairs.examples(s) for s in stages)
            examples = list({(e.source, e.target): e for stage in seen for e in stage}.values())
            domains = self._domains(examples) if self.has_domains else []
            symbols = count_symbols(examples, self.unit, shape.vocabulary_size, domains)
            torch.manual_seed(seed)
            model = LstmModel(symbols, shape, self.is_bidirectional, self.space.cache.hardware)
            if size := min(shape.neighbour_dimensions, shape.embedding):
                targets = (symbols.encode(apply_tags(e.target)) for e in examples)
                start_from(model.module, neighbour_vectors(targets, symbols.size, size), shape)
            model.save(folder)

        key: dict[str, Any] = {
            "system": self.system.name,
            "shape": shape,
            "data": list(map(pairs.key, stages)),
        }
        key |= {"default_domain": self.settings.default_domain} if self.has_domains else {}
        return self.space.cache.artifact("lstm", 1, make, seed=seed, **key)

    def _domains(self, examples: list[Example]) -> list[str]:
        """The default comes first."""
        domains = [name for name, _ in Counter(_word(e.domain) for e in examples).most_common()]
        default = _word(self.settings.default_domain or domains[0])
        if default not in domains:
            raise GecError(f"profile {self.profile.name}: " + unknown("default_domain", default, domains))
        return list(dict.fromkeys([default, *domains]))


def _search(settings: dict[str, Any], unit: str, bias: float | None) -> Search:
    """From the keys of [difftag]."""
    own, shared = settings[unit], (settings["beam"], bias or 0.0, settings["constrained"], settings["margin"])
    return Search(*shared, own["pool_copies"], () if own["insert_unknown"] else (UNK,))


def _word(domain: str) -> str:
    return "_".join(domain.split()) or NO_DOMAIN
