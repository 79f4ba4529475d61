"""What only a real installation shows: the CUDA swap, and exports under an older transformers."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gec_eb_lib.correcting import export
from tests.tiny import tiny_model

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
FINE_TUNE = """
import torch
assert torch.version.cuda
torch.optim.Adam([torch.zeros(1)])
from gec_eb_lib.experiment import Experiment
print(len(Experiment("smoke", "run", "ce").fine_tune("ce", 1).logs["updates"]))
"""
GENERATE = """
import sys, transformers
for folder in sys.argv[1:]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder)
    inputs = tokenizer("translate English to German: The house is old .", return_tensors="pt")
    ids = model.generate(**inputs, max_length=20, num_beams=5)[0]
    print(inputs.input_ids.tolist(), ids.tolist(), ascii(tokenizer.decode(ids, skip_special_tokens=True)))
print(transformers.__version__)
"""


def run(*command, cwd=None, **variables):
    done = subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


@pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("micromamba"), reason="needs micromamba on Linux"
)
def test_after_the_cuda_swap_a_model_can_be_fine_tuned(tmp_path):
    """It downloads about 4 GB, and needs no GPU."""
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: Stand-in'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    seen = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}", "CUDA_VISIBLE_DEVICES": "0"}
    try:
        python = run(ROOT / "run", "--set-up", GEC_EB_ENV=str(tmp_path / "env"), **seen).strip()
        assert int(run(python, "-c", FINE_TUNE, cwd=tmp_path, CUDA_VISIBLE_DEVICES="")) > 0
    finally:
        shutil.rmtree(tmp_path / "env", ignore_errors=True)


def test_exports_write_the_same_under_transformers_4_and_5(tmp_path):
    older = ["transformers==4.57.*", "tokenizers==0.22.*", "huggingface_hub<1"]
    run(
        sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", tmp_path / "older", *older
    )
    models = ["google/flan-t5-small", "google-t5/t5-small"]
    for family in ("t5", "bart"):
        tiny_model(family).save(tmp_path / family)
        models.append(tmp_path / family)
    folders = [tmp_path / f"export-{number}" for number in range(len(models))]
    for model, folder in zip(models, folders, strict=True):
        export(model, folder)
    *new, version = run(sys.executable, "-c", GENERATE, *folders).splitlines()
    *old, old_version = run(
        sys.executable, "-c", GENERATE, *folders, PYTHONPATH=str(tmp_path / "older")
    ).splitlines()
    assert (version[0], old_version[:4]) == ("5", "4.57")
    assert old == new
    originals = run(sys.executable, "-c", GENERATE, *models[:2], PYTHONPATH=str(tmp_path / "older"))
    # An export keeps the space before a full stop, which T5-small's own tokenizer takes out.
    exported, original = (
        re.findall(r" '(.*)", text.replace(" .", ".")) for text in ("\n".join(old[:2]), originals)
    )
    assert exported == original and len(original) == 2
