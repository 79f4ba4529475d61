import zipfile
from dataclasses import replace

import pytest

from gec_eb_lib.corpora.catalogue import catalogue
from gec_eb_lib.corpora.fetching import archives, fetch
from gec_eb_lib.corpora.loading import load_corpus
from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.runtime.files import file_digest
from gec_eb_lib.text.examples import Example

LONG = " ".join(["так"] * 16)
ESSAYS = {
    "gec-only/train/source-sentences-tokenized/0001.src.txt": "Кіт спит .\n",
    "gec-only/train/target-sentences-tokenized/0001.a1.txt": "Кіт спить .\n",
    "gec-fluency/train/target-sentences-tokenized/0001.a1.txt": "Кіт дрімає .\n",
    "gec-only/test/target-sentences-tokenized/0002.a2.txt": f"Це дім .\n{LONG}",
    "gec-only/test/target-sentences-tokenized/0002.a1.txt": f"Це — дім .\n{LONG}\n",
    "gec-only/test/source-sentences-tokenized/0002.src.txt": f"Це - дім .\n{LONG}\n",
}


def mirrored(folder, essays):
    """The catalogue's entry, pointed at a folder with a stand-in wheel."""
    path = folder / "ua_gec-2.1.3-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(
            "ua_gec-2.1.3.dist-info/METADATA", "Metadata-Version: 2.1\nName: ua_gec\nVersion: 2.1.3\n"
        )
        wheel.writestr("ua_gec-2.1.3.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
        for name, text in essays.items():
            wheel.writestr(f"ua_gec/data/{name}", text)
    return replace(archives()["ua-gec"], url=str(folder), sha256=file_digest(path))


def test_the_wheel_becomes_two_splits_with_every_annotator(tmp_path, monkeypatch):
    monkeypatch.setenv("GEC_EB_DATA", str(tmp_path / "corpora"))
    with pytest.warns(GecWarning, match="scores may differ"):
        fetch(mirrored(tmp_path, ESSAYS), tmp_path / "corpora")
    train, test, short = (
        load_corpus(catalogue()[n]) for n in ("ua-gec.train", "ua-gec.test", "ua-short.test")
    )
    assert train == [Example("Кіт спит .", ("Кіт спить .",), document="0001")]
    assert short == [Example("Це - дім .", ("Це — дім .", "Це дім ."), document="0002")]
    assert test == [*short, Example(LONG, (LONG, LONG), document="0002")]


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"sha256": "0" * 64}, "sha256 is not"), ({"package": "ua-gec==9"}, "pip could not")],
)
def test_a_wrong_or_missing_wheel_leaves_nothing(tmp_path, change, cause):
    with pytest.raises(GecError, match=cause):
        fetch(replace(mirrored(tmp_path, ESSAYS), **change), tmp_path / "corpora")
    assert not list((tmp_path / "corpora").iterdir())
