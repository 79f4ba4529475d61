import pytest

from gec_eb_lib.text.alignment import has_spacy_model
from gec_eb_lib.text.m2_format import read_m2


@pytest.fixture
def gold_of(tmp_path):
    """Reads one M2 block, whose edits are given as (start, end, correction[, annotator[, type]])."""

    def line(start, end, correction, annotator=0, kind="X"):
        return f"A {start} {end}|||{kind}|||{correction}|||REQUIRED|||-NONE-|||{annotator}\n"

    def read(source, *edits):
        path = tmp_path / "block.m2"
        path.write_text(f"S {source}\n" + "".join(line(*edit) for edit in edits), encoding="utf-8")
        return read_m2(path)

    return read


@pytest.fixture(scope="session")
def spacy_model():
    if not has_spacy_model():
        pytest.skip("needs the spaCy model en_core_web_sm")


@pytest.fixture(scope="session")
def published(corpora_dir):
    folder = corpora_dir.parent / "scores"
    if not (folder / "expected.tsv").is_file():
        pytest.skip("needs the published outputs and their official scores, in scores/ beside the corpora")
    return folder
