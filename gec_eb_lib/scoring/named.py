"""A test set of the catalogue, by its name."""

from typing import NamedTuple

from gec_eb_lib.corpora.catalogue import catalogue
from gec_eb_lib.corpora.loading import load_corpus
from gec_eb_lib.errors import GecError, unknown
from gec_eb_lib.text.examples import Example


class Gold(NamedTuple):
    """A test set's examples, and how it is usually scored."""

    examples: list[Example]
    metric: str = ""
    tokenisation: str = "none"
    label: str = ""


def load_test_set(name: str) -> Gold:
    """If its files are missing, the error says how to get them."""
    specs = catalogue()
    if not (spec := specs.get(name.lower())):
        raise GecError(unknown("test set", name, specs))
    return Gold(load_corpus(spec), spec.metric, spec.tokenisation, spec.label)
