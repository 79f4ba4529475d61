"""The form in which a model reads sources and writes targets. The second paper's has diff tags."""

from collections.abc import Sequence
from pathlib import Path

from gec_eb_lib.models.backends.opening import open_any
from gec_eb_lib.models.model import Model
from gec_eb_lib.runtime.hardware import Hardware
from gec_eb_lib.search.decoding import decode
from gec_eb_lib.text.examples import Example


class Form:
    """Plain sentences."""

    name = "plain"

    def as_read(self, examples: list[Example]) -> list[Example]:
        return examples

    def open(self, folder: Path, hardware: Hardware) -> Model:
        return open_any(folder, hardware)

    def candidates(self, model: Model, sources: Sequence[str], n: int) -> list[list[tuple[str, float]]]:
        return decode(model, sources, n, label="decoding candidates")
