"""`--jobs` and `--slurm`."""

import getpass
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

import psutil
import pytest

from gec_eb_lib.cli.main import main
from gec_eb_lib.errors import GecError
from gec_eb_lib.experiment import Experiment
from gec_eb_lib.experiment.steps import Notebook, Step
from gec_eb_lib.results import Results
from gec_eb_lib.runner.jobs import Local, LocalJob, run_jobs
from gec_eb_lib.runner.slurm import Slurm
from gec_eb_lib.runtime.hardware import Hardware
from tests.test_sweeps import profile  # noqa: F401

# Each waits for the other, so neither ends unless they run at once.
MEET = """
import os, pathlib, sys, time
own, other = map(pathlib.Path, sys.argv[1:])
own.write_text(os.environ["OMP_NUM_THREADS"] + " " + os.environ.get("CUDA_VISIBLE_DEVICES", ""))
for _ in range(600):
    if other.exists():
        sys.exit()
    time.sleep(0.1)
sys.exit("alone")
"""
BROKEN = "from gec_eb_lib.methods.ce import CrossEntropy\nclass Mine(CrossEntropy):\n    loss = None\n"
SLURM = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
AuthInfo=socket={folder}/munge
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/ctld.pid
SlurmdPidFile={folder}/d.pid
ProctrackType=proctrack/pgid
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
MpiDefault=none
NodeName={host} NodeAddr=127.0.0.1 CPUs=2
PartitionName=here Nodes=ALL Default=YES
"""


def steps(costs=(), **needs):
    planned = [Step(label, Notebook(""), tuple(own)) for label, own in needs.items()]
    return planned, dict.fromkeys(needs, 1) | dict(costs)


def stopping(number, noted):
    """A job that notes its pid, sends this process the signal, and waits to be ended."""
    code = f"import os, time; print(os.getpid(), file=open({str(noted)!r}, 'w'), flush=True); "
    return lambda _: [sys.executable, "-c", code + f"os.kill({os.getpid()}, {int(number)}); time.sleep(600)"]


@pytest.mark.parametrize(("n_gpus", "expected"), [(0, ["4 7,5", "4 7,5"]), (2, ["4 7", "4 5"])])
def test_independent_steps_run_at_once_each_with_its_share(n_gpus, expected, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "7,5")
    monkeypatch.setattr("torch.cuda.device_count", lambda: n_gpus)
    monkeypatch.setattr("torch.get_num_threads", lambda: 8)
    others = {"a": "b", "b": "a", "c": "a"}

    def command(step):
        return [sys.executable, "-c", MEET, tmp_path / step.label, tmp_path / others[step.label]]

    run_jobs(*steps(a="", b="", c="ab"), command, Local(3), tmp_path / "logs")
    assert [(tmp_path / name).read_text() for name in "ab"] == expected
    assert (tmp_path / "c").read_text().startswith("8 ")


def test_the_step_with_the_most_work_ahead_of_it_starts_first(tmp_path):
    def command(step):
        started.append(step.label)
        return [sys.executable, "-c", ""]

    started, costs = [], {"a": 2, "b": 1, "c": 4, "d": 2, "e": 5}
    run_jobs(*steps(costs, a="", b="", c="", d="", e="b"), command, Local(1), tmp_path / "logs")
    assert started == list("becad")  # b is the shortest, but e waits for it; a and d keep their order


def test_dm_starts_before_the_methods_that_are_named_before_it(profile, monkeypatch):  # noqa: F811
    def start(self, command, log, *_):
        started.append(command[-1].removeprefix("--step="))
        return LocalJob([sys.executable, "-c", "exit('not trained')" * (", seed" in started[-1])], log, {})

    started = []
    monkeypatch.setattr(Local, "start", start)
    monkeypatch.setattr("gec_eb_lib.runner.jobs.SECONDS_BETWEEN_LOOKS", 0.01)
    options = ["--profile", str(profile), "--out", str(profile.parent / "run"), "--seeds", "1"]
    assert main(["train", *options, "--methods", "ce,da,dm", "--jobs", "2"]) == 1
    assert started[-3:] == ["dm, seed 1", "da, seed 1", "ce, seed 1"]


def test_a_base_model_s_record_names_the_machine_that_trained_it(profile, monkeypatch):  # noqa: F811
    experiment = Experiment(profile, profile.parent / "run", "ce", 1)
    for step in (step for step in experiment.plan() if step.notebook.name == "02_base_training"):
        monkeypatch.setattr(Hardware, "describe", lambda _, node=step.label: f"the node for {node}")
        experiment.run([step])
    assert experiment.results().runs["base", 0].hardware.startswith("the node for training on")


def test_a_failure_stops_only_what_needs_it(tmp_path):
    def command(step):
        code = "exit('no luck')" if step.label == "a" else f"open({str(tmp_path / step.label)!r}, 'w')"
        return [sys.executable, "-c", code]

    with pytest.raises(GecError, match=r"(?s)a failed \(exit status 1\): no luck.*2 of 4 steps are done"):
        run_jobs(*steps(a="", b="", c="a", d="b"), command, Local(2), tmp_path / "logs")
    assert sorted(path.name for path in tmp_path.glob("?")) == ["b", "d"]


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_command_that_is_told_to_stop_ends_its_jobs(name, tmp_path):
    number, noted = getattr(signal, name), tmp_path / "pid"
    earlier = signal.signal(number, lambda *_: pytest.fail("this would have ended the command alone"))
    try:
        with pytest.raises(KeyboardInterrupt, match="skips what is finished"):
            run_jobs(*steps(a="", b="a"), stopping(number, noted), Local(2), tmp_path / "logs")
    finally:
        signal.signal(number, earlier)
    assert not psutil.pid_exists(int(noted.read_text()))
    assert [log.name for log in (tmp_path / "logs").iterdir()] == ["a.log"]


def train_beside_a_broken_method(profile, capsys, *options):  # noqa: F811
    (profile.parent / "mine.py").write_text(BROKEN)
    out = profile.parent / "run"
    assert (
        main(["train", "--profile", str(profile), "--out", str(out), "--methods", "mine,ce", *options]) == 1
    )
    assert "mine, seed 1 failed (exit status 1): TypeError" in capsys.readouterr().err
    assert {key[1] for key in Results.load(out).scores} == {"base", "ce"}


@pytest.mark.slow
def test_a_failed_job_leaves_the_others_results(profile, capsys):  # noqa: F811
    train_beside_a_broken_method(profile, capsys, "--jobs", "2")


@pytest.fixture
def slurm(tmp_path_factory, monkeypatch):
    """One node, on loopback."""
    pytest.importorskip("submitit")
    if os.geteuid() or not all(map(shutil.which, ("slurmctld", "slurmd", "munged"))):
        pytest.skip("needs root, and Debian's slurm-wlm and munge")
    folder = tmp_path_factory.mktemp("slurm")
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        ports = [each.getsockname()[1] for each in (one, other)]
    text = SLURM.format(host="localhost", ports=ports, user=getpass.getuser(), folder=folder)
    (folder / "slurm.conf").write_text(text)
    (folder / "key").write_bytes(os.urandom(64))
    monkeypatch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
    files = {"socket": "munge", "key-file": "key", "pid-file": "munge.pid", "seed-file": "seed"}
    munge = [
        "munged",
        "--foreground",
        "--force",
        *(f"--{name}={folder / own}" for name, own in files.items()),
    ]
    with ExitStack() as stack:
        for command in (munge, ["slurmctld", "-D"], ["slurmd", "-D", "-N", "localhost"]):
            stack.callback(stack.enter_context(subprocess.Popen(command)).terminate)
            time.sleep(1)
        assert subprocess.run(["srun", "--immediate=30", "true"]).returncode == 0
        yield
        # A job's helper that outlives the controller keeps trying to report to it, for minutes.
        for _ in range(60):
            if not subprocess.check_output(["squeue", "--noheader"]):
                break
            time.sleep(0.5)


@pytest.mark.slow
def test_the_same_plan_runs_on_slurm(profile, slurm, capsys):  # noqa: F811
    train_beside_a_broken_method(profile, capsys, "--slurm", "partition=here", "time=10")


@pytest.mark.slow
def test_a_command_that_is_told_to_stop_cancels_its_slurm_jobs(slurm, tmp_path):
    noted = tmp_path / "pid"
    launcher = Slurm(1, {"partition": "here"}, tmp_path / "slurm")
    # Not SIGINT, which a shell has its background commands ignore.
    with pytest.raises(KeyboardInterrupt, match="skips what is finished"):
        run_jobs(*steps(a=""), stopping(signal.SIGTERM, noted), launcher, tmp_path / "logs")
    with suppress(psutil.NoSuchProcess):
        psutil.Process(int(noted.read_text())).wait(60)
    assert "RUNNING" not in subprocess.check_output(["squeue", "--format=%T"], text=True)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:skipped")
def test_a_whole_run_under_other_settings_as_jobs_and_its_report(profile, capsys):  # noqa: F811
    out = profile.parent / "run"
    options = ["--profile", str(profile), "--out", str(out), "--methods", "ce,dm", "--jobs", "2"]
    assert main(["reproduce", *options, "--set", "finetune.learning_rate=0.01"]) == 0
    assert "DM, learning_rate=0.01" in capsys.readouterr().out
    own = out / "settings/finetune.learning_rate=0.01"
    assert {"figure2.pdf", "figure3.pdf", "table7.tex", "claims.tex"} <= {
        path.name for path in own.glob("figures/*")
    }
    assert (out / "figures/table3.tex").is_file() and len(list(out.glob("cache/dm-*"))) == 1
    assert main(["report", "--results", str(out), "--out", str(out)]) == 0
