"""The benchmarks run, on tiny models and with the CPU in a card's place. No time is judged here."""

import pytest
import torch

from benchmarks import end_to_end, gpu, gpu_profile, training, workload
from gec_eb_lib.methods import METHODS
from tests.tiny import tiny_batch, tiny_model


def test_the_training_benchmarks_compare_equal_work(monkeypatch):
    monkeypatch.setattr(workload, "cpu_model", lambda float32=False: tiny_model("t5"))
    monkeypatch.setattr(workload, "typical_batches", lambda model, n: [tiny_batch(model, 5)[::3]] * n)
    figures = training.run() | end_to_end.run()
    assert figures["da_gradient_error"] < 1e-4 and {"da_step", "dm_reward", "end_to_end"} <= set(figures)


@pytest.mark.slow
@pytest.mark.skipif(torch.cuda.is_available(), reason="`python -m benchmarks.gpu` makes the real comparison")
def test_a_killed_and_resumed_profile_has_the_losses_and_scores_of_an_unbroken_one():
    figures, faults = gpu_profile.whole_profile()
    assert not faults and len(figures) == 1 + len(METHODS) + 1 and not any(figures.values())


@pytest.mark.slow
def test_a_language_model_gives_every_figure_that_is_compared():
    found, outputs = gpu.outcomes("llama", gpu.Hardware())
    assert all(value.isfinite().all() and value.norm() > 0 for value in found.values()) and len(outputs) == 24
