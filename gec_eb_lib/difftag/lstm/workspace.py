"""An LSTM's stages of training, its domain tokens, and the words outside its vocabulary."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from gec_eb_lib.difftag.lstm.model import LstmModel
from gec_eb_lib.difftag.lstm.neighbours import neighbour_vectors
from gec_eb_lib.difftag.lstm.network import start_from
from gec_eb_lib.difftag.lstm.symbols import UNK, UNKNOWN, count_symbols
from gec_eb_lib.difftag.search import Search
from gec_eb_lib.difftag.tags import apply_tags
from gec_eb_lib.difftag.workspaces import Tagged
from gec_eb_lib.errors import GecError, unknown
from gec_eb_lib.experiment.base_model import STREAM_WINDOW, base_stage
from gec_eb_lib.experiment.cache import Artifact
from gec_eb_lib.models.model import Model
from gec_eb_lib.settings import Stage
from gec_eb_lib.text.examples import Example, tokens

NO_DOMAIN = "?"


class LstmWorkspace(Tagged):
    @property
    def beam(self) -> int:
        return self.settings.beam

    def corpus(self, name: str) -> list[Example]:
        return list(_with_domains(name, super().corpus(name)))

    def trainable(self, name: str, examples: Iterable[Example]) -> Iterable[Example]:
        return _with_domains(name, super().trainable(name, examples))

    def as_read(self, examples: list[Example]) -> list[Example]:
        tagged = super().as_read(examples)
        if not self.system.has("dom"):
            return tagged
        return [replace(e, source=f"{_word(e.domain)} {e.source}") if e.source else e for e in tagged]

    def open(self, folder: Path) -> Model:
        return LstmModel.load(folder, self.hardware)

    def trained(self, seed: int) -> Artifact:
        model = self._initial(seed)
        for stage in self.system.stages(self.profile):
            model = base_stage(self, stage, model, seed)
        return model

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

    def search(self, bias: float | None) -> Search:
        own = self.system.lstm(self.profile)
        barred = () if own.insert_unknown else (UNK,)
        return replace(super().search(bias), pool_copies=own.pool_copies, never_inserted=barred)

    def _initial(self, seed: int) -> Artifact:
        shape = self.system.lstm(self.profile).shape
        # The vocabulary is that of the real pairs: a synthetic misspelling is no word.
        stages = list(
            dict.fromkeys(
                Stage(s.corpora, s.max_sentences, stream=s.stream) for s in self.system.stages(self.profile)
            )
        )
        has_domains = self.system.has("dom")

        def make(folder: Path) -> None:
            seen = (next(self.windows(s, STREAM_WINDOW)) if s.stream else self.examples(s) for s in stages)
            examples = list({(e.source, e.target): e for stage in seen for e in stage}.values())
            domains = self._domains(examples) if has_domains else []
            symbols = count_symbols(examples, self.system.kind, shape.vocabulary_size, domains)
            torch.manual_seed(seed)
            model = LstmModel(symbols, shape, self.system.has("bi"), self.hardware)
            if size := min(shape.neighbour_dimensions, shape.embedding):
                targets = (symbols.encode(apply_tags(e.target)) for e in examples)
                start_from(model.module, neighbour_vectors(targets, symbols.size, size), shape)
            model.save(folder)

        key: dict[str, Any] = {
            "system": self.system.name,
            "shape": shape,
            "data": [self.data_key(s) for s in stages],
        }
        key |= {"default_domain": self.settings.default_domain} if has_domains else {}
        return self.artifact("lstm", 1, make, seed=seed, **key)

    def _domains(self, examples: list[Example]) -> list[str]:
        """The default comes first."""
        domains = [name for name, _ in Counter(_word(e.domain) for e in examples).most_common()]
        default = _word(self.settings.default_domain or domains[0])
        if default not in domains:
            raise GecError(f"profile {self.profile.name}: " + unknown("default_domain", default, domains))
        return list(dict.fromkeys([default, *domains]))


def _with_domains(corpus: str, examples: Iterable[Example]) -> Iterator[Example]:
    """Where a corpus names no domains, it is one itself: fce.train and fce.dev are both "fce"."""
    return (e if e.domain else replace(e, domain=corpus.partition(".")[0]) for e in examples)


def _word(domain: str) -> str:
    return "_".join(domain.split()) or NO_DOMAIN
