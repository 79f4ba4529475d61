"""The one interface of a trained system: from sentences to n-best lists."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from gec_eb_lib.analysis.thresholds import NBest
from gec_eb_lib.analysis.voting import vote
from gec_eb_lib.models.model import Model
from gec_eb_lib.search.decoding import decode
from gec_eb_lib.text.tokenisation import retokenised

# Log-probability by which a rival may trail the best output, and still count toward an edit's confidence.
RIVALS_MARGIN = 2.5


class Decoder(Protocol):
    @property
    def models(self) -> Sequence[Model]:
        """Those that bound what it can read and spell."""

    def n_best(self, sources: Sequence[str], beam: int, label: str, rivals: bool = True) -> Sequence[NBest]:
        """Without `rivals`, only the first output of each list counts, and it may be found faster."""


@dataclass(frozen=True)
class ModelDecoder:
    """One model, or an ensemble."""

    models: Sequence[Model]

    def n_best(self, sources: Sequence[str], beam: int, label: str, rivals: bool = True) -> Sequence[NBest]:
        if not rivals:
            return decode(self.models, sources, beam, True, label)
        found, encode = (
            decode(self.models, sources, beam, True, label, RIVALS_MARGIN),
            self.models[0].vocabulary.encode,
        )
        # The search ranks by the mean over subwords, but a share of the probability needs their sum.
        return [[(text, mean * len(encode(text))) for text, mean in row] for row in found]


@dataclass(frozen=True)
class VotingDecoder:
    voters: Sequence[Decoder]
    tokenisation: str  # of the sources. Edits are compared in it

    @property
    def models(self) -> Sequence[Model]:
        return [model for voter in self.voters for model in voter.models]

    def n_best(self, sources: Sequence[str], beam: int, label: str, rivals: bool = True) -> Sequence[NBest]:
        found = (voter.n_best(sources, beam, label) for voter in self.voters)
        return [
            vote(source, [retokenised(row, source, self.tokenisation) for row in rows])
            for source, *rows in zip(sources, *found, strict=True)
        ]
