"""Kills, full disks, rivals and damage: the same command goes on, and ends with the same numbers."""

import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace

import pytest
import torch

from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.experiment import Experiment, base_model
from gec_eb_lib.experiment.cache import Artifact, write_content
from gec_eb_lib.profiles import load_profile
from gec_eb_lib.runtime.files import write_json
from gec_eb_lib.training import loop
from gec_eb_lib.training.checkpoints import load_checkpoint, save_checkpoint

resource = pytest.importorskip("resource")

# Fine-tunes DM with a checkpoint after each block, prints each update, and sends itself a signal after some.
TRAIN = """
import os, signal, sys
from gec_eb_lib.experiment import Experiment
from gec_eb_lib.training import loop

profile, out, number, after = sys.argv[1:]
signal.signal(signal.SIGINT, signal.default_int_handler)
loop.CHECKPOINT_SECONDS, loop.READ_EVERY, step, done = 0, 1, loop.Updater.step, []

def watched(self, *arguments):
    if len(done) == int(after):
        os.kill(os.getpid(), int(number))
    done.append(print("update", flush=True))
    return step(self, *arguments)

loop.Updater.step = watched
Experiment(profile, out).fine_tune("dm", 1)
"""


@contextmanager
def no_file_larger_than(n_bytes):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def numbers(experiment, system):
    weights = experiment.model(system, 1).module.parameters()
    return experiment.fine_tune(system, 1).logs, torch.nn.utils.parameters_to_vector(weights).tolist()


def scratch_files(out):
    return [path.name for path in out.glob("cache/*/.*") if path.name != ".lock"]


def test_no_flipped_or_missing_byte_of_a_checkpoint_goes_unnoticed(tmp_path):
    save_checkpoint(path := tmp_path / "resume.pt", {"weights": torch.arange(500.0)})
    assert load_checkpoint(path)["weights"].tolist() == list(range(500))
    whole = path.read_bytes()
    for i in range(0, len(whole), 37):
        for damaged in (whole[:i] + bytes([whole[i] ^ 1]) + whole[i + 1 :], whole[:i]):
            path.write_bytes(damaged)
            with pytest.warns(GecWarning, match="damaged"):
                assert load_checkpoint(path) is None


def test_a_full_disk_leaves_the_last_checkpoint_whole(tmp_path):
    save_checkpoint(path := tmp_path / "resume.pt", {"update": 1})
    with no_file_larger_than(100_000), pytest.raises((OSError, RuntimeError)):
        save_checkpoint(path, {"update": 2, "weights": torch.zeros(100_000)})
    assert load_checkpoint(path)["update"] == 1 and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("backend", ["transformers", "fairseq"])
def test_a_full_disk_is_named_and_the_run_then_goes_on(backend, tiny_profile, tmp_path, monkeypatch):
    pytest.importorskip(backend)
    profile = load_profile(tiny_profile)
    profile = replace(profile, base=(), model=replace(profile.model, backend=backend))
    unbroken, broken = Experiment(profile, tmp_path / "unbroken"), Experiment(profile, tmp_path)
    broken.model_folder()
    monkeypatch.setattr(loop, "READ_EVERY", 1)
    for seconds in (1e9, 0):  # it fills under the model, then under a checkpoint
        monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", seconds)
        with no_file_larger_than(300_000), pytest.raises(GecError, match="cannot write .*ce-.* Make room"):
            broken.fine_tune("ce", 1)
    assert numbers(broken, "ce") == numbers(unbroken, "ce") and not scratch_files(tmp_path)


def test_a_checkpoint_outlives_the_saving_of_its_model(tiny_profile, tmp_path, monkeypatch):
    def interrupt(path, *arguments, **options):
        if path.name == "manifest.json":
            raise KeyboardInterrupt
        write_json(path, *arguments, **options)

    experiment = Experiment(tiny_profile, tmp_path)
    experiment.model_folder()
    monkeypatch.setattr(loop, "READ_EVERY", 1)
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("gec_eb_lib.experiment.cache.write_json", interrupt)
        experiment.fine_tune("ce", 1)
    monkeypatch.setattr(loop.Updater, "step", lambda *_: pytest.fail("it trained again"))
    assert experiment.fine_tune("ce", 1).logs["updates"] and not scratch_files(tmp_path)


def test_a_streamed_stage_goes_on_from_its_window(tiny_profile, tmp_path, monkeypatch):
    profile, step, encoded = load_profile(tiny_profile), loop.Updater.step, []
    stage = replace(profile.base[0], stream=True, max_updates=13, max_sentences=4, batch_tokens=1)
    unbroken, broken = (Experiment(replace(profile, base=(stage,)), tmp_path / name) for name in "ab")
    monkeypatch.setattr(base_model, "STREAM_WINDOW", 2)
    monkeypatch.setattr(loop, "READ_EVERY", 1)
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    expected = unbroken.train_base()[0].logs
    to_pairs = base_model.to_pairs
    monkeypatch.setattr(base_model, "to_pairs", lambda *a: encoded.append(a[1]) or to_pairs(*a))

    def interrupted(self, *arguments):
        if len(encoded) == 5:  # as the third pass starts
            raise KeyboardInterrupt
        return step(self, *arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop.Updater, "step", interrupted)
        broken.train_base()
    assert broken.train_base()[0].logs == expected
    assert encoded[5] == encoded[3] != encoded[0]  # the last window of the second pass, not the first of all


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("content.json", '{"format":1,"value":8}\n'),
        ("manifest.json", ""),
        ("manifest.json", '{"format": 1, "files": 3}'),
        ("manifest.json", '{"format": 1, "files": {"\\u0000": ""}}'),
    ],
)
def test_a_damaged_file_is_noticed_and_remade(name, text, tmp_path):
    artifact = Artifact(tmp_path, "thing", 1, {}, (), lambda folder: write_content(folder, value=7))
    damaged = artifact.ensure() / name
    (tmp_path / "other").write_text(text + " ")
    (tmp_path / "other").replace(damaged)
    with pytest.warns(GecWarning, match="damaged"):
        assert artifact.content() == {"value": 7}


@pytest.mark.slow
def test_after_ctrl_c_and_sigkill_two_rival_runs_finish_the_work_once(tiny_profile, tmp_path):
    def start(number=0, after=-1):
        arguments = map(str, [tiny_profile, tmp_path, int(number), after])
        return subprocess.Popen([sys.executable, "-c", TRAIN, *arguments], stdout=subprocess.PIPE, text=True)

    unbroken = Experiment(tiny_profile, tmp_path / "unbroken")
    n_base, n_dm = (
        len(unbroken.train_base()[0].logs["updates"]),
        len(unbroken.fine_tune("dm", 1).logs["updates"]),
    )
    n_updates = 0
    for number, after in [(signal.SIGINT, 1), (signal.SIGKILL, n_base)]:  # in the base stage, then in DM
        with start(number, after) as run:
            n_updates += run.stdout.read().count("update")
        assert run.returncode != 0
    assert n_updates == 1 + n_base
    (half_made,) = tmp_path.glob("cache/dm-*")
    assert (half_made / ".resume.pt").exists()
    (half_made / ".1234abcd..resume.pt").write_text("as a kill during a write leaves it")
    with start() as first, start() as second:
        n_updates += (first.stdout.read() + second.stdout.read()).count("update")
    assert (first.returncode, second.returncode, n_updates) == (0, 0, n_base + n_dm)
    assert numbers(Experiment(tiny_profile, tmp_path), "dm") == numbers(unbroken, "dm")
    assert not scratch_files(tmp_path)
