import json
import os
import signal
import sys
import tempfile
import time
import warnings
from contextlib import suppress

import nbformat
import psutil
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from gec_eb_lib.cli.main import main
from gec_eb_lib.errors import GecError
from gec_eb_lib.experiment import plan as planning
from gec_eb_lib.experiment.steps import Notebook, Step
from gec_eb_lib.runner import display
from gec_eb_lib.runner import notebooks as runner
from gec_eb_lib.runner import reproduce as reproducing

# One child stays in the kernel's process group and ignores Ctrl-C. The other leaves it, as torchrun's do.
START_CHILDREN = """
import os, pathlib, signal, subprocess, time
deaf = subprocess.Popen(["sh", "-c", "trap '' INT TERM; exec sleep 600"])
detached = subprocess.Popen(["sleep", "600"], start_new_session=%s)
pathlib.Path("pids").write_text(f"{os.getpid()} {deaf.pid} {detached.pid}")
"""


def write_notebook(folder, cells):
    first = new_code_cell("profile = ''\nout = ''\nseeds = [0]", metadata={"tags": ["parameters"]})
    kernelspec = {"name": "python3", "language": "python", "display_name": "Python"}
    notebook = new_notebook(cells=[first, *map(new_code_cell, cells)], metadata={"kernelspec": kernelspec})
    nbformat.write(notebook, folder / "tiny.ipynb")


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a notebook of the given cells, once for each label."""
    monkeypatch.chdir(tmp_path)

    def run(*cells, labels=("only",), copies="copies", **parameters):
        write_notebook(tmp_path, cells)
        steps = {Notebook(label, "", parameters): 1.0 for label in labels}
        for label in labels:
            (tmp_path / f"{label}.ipynb").write_bytes((tmp_path / "tiny.ipynb").read_bytes())
        runner.run_notebooks(steps, tmp_path, tmp_path / copies, {"out": 'a "b" {c} é'})

    return run


def assert_all_gone(tmp_path):
    deadline = time.monotonic() + 20
    for pid in (tmp_path / "pids").read_text().split():
        with suppress(psutil.NoSuchProcess):
            while psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE:
                assert time.monotonic() < deadline, f"process {pid} was left behind"
                time.sleep(0.05)


def test_notebooks_run_here_in_our_own_kernel_and_report_to_the_terminal(run, tmp_path, monkeypatch, capfd):
    rival = tmp_path / "jupyter/kernels/python3/kernel.json"
    rival.parent.mkdir(parents=True)
    rival.write_text(json.dumps({"argv": ["false"], "language": "python", "display_name": "Another"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    monkeypatch.setattr(display, "SECONDS_BETWEEN_LINES", 0)
    take = display.Display.take
    monkeypatch.setattr(display.Display, "take", lambda self, event: (take(self, event), self.refresh()))
    cell = """
import json, os, sys, time, warnings, ipykernel
from gec_eb_lib.errors import GecWarning
from gec_eb_lib.runtime.progress import progress
warnings.warn("the GPU stays idle", GecWarning)
warnings.warn_explicit("old API", FutureWarning, "/site-packages/other.py", 1)
os.system("echo from a child")
with open("seen.json", "w") as seen:
    json.dump([sys.executable, ipykernel.get_connection_info(unpack=True)["transport"], out, seeds], seen)
bar = progress(total=7, label="count" + "ing")
"""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        run(cell, labels=("first", "second"), copies="odd {out}", seeds=[1, 2])
    assert [str(w.message) for w in caught if w.category.__name__ == "GecWarning"] == ["the GPU stays idle"]
    assert json.loads((tmp_path / "seen.json").read_text()) == [sys.executable, "ipc", 'a "b" {c} é', [1, 2]]
    out, err = capfd.readouterr()
    assert out == "" and "[1/2] first | counting: 0/7" in err and "[2/2] second: done in" in err
    assert all(line.startswith(("[1/2]", "[2/2]")) for line in err.splitlines())
    saved = (tmp_path / "odd {out}/second.ipynb").read_text()
    assert "GecWarning: the GPU stays idle" in saved and "counting" not in saved


def test_a_notebooks_own_message_is_the_error_and_later_steps_do_not_run(run, tmp_path, monkeypatch):
    too_long_for_a_socket = tmp_path / ("x" * 100)
    too_long_for_a_socket.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(too_long_for_a_socket))
    with pytest.raises(GecError, match=r"^fce\.json is missing$"):
        run("from gec_eb_lib.errors import *; raise GecError('fce.json is missing')", labels=("a", "b"))
    assert [path.name for path in (tmp_path / "copies").glob("[!.]*")] == ["a.ipynb"]
    assert not any(too_long_for_a_socket.iterdir())


def test_a_bug_is_named_with_where_its_traceback_is_and_leaves_no_process(run, tmp_path):
    with pytest.raises(GecError, match=r"only failed with ZeroDivisionError: .*\n.*copies.only\.ipynb"):
        run(START_CHILDREN % True, "1 / 0")
    assert_all_gone(tmp_path)


def test_a_killed_kernel_is_explained_and_leaves_no_process(run, tmp_path, capfd):
    with pytest.raises(GecError, match="only died, perhaps for lack of memory"):
        run(START_CHILDREN % False, "os.kill(os.getpid(), signal.SIGKILL)")
    assert_all_gone(tmp_path)
    assert capfd.readouterr().err == "[1/1] only\n"


def test_ctrl_c_lets_the_notebook_tidy_up(run, tmp_path):
    cell = f"try:\n os.kill({os.getpid()}, signal.SIGINT); time.sleep(600)\nfinally:\n open('tidied', 'w')"
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore SIGINT
    try:
        with pytest.raises(KeyboardInterrupt, match="interrupted in a"):
            run(START_CHILDREN % True, cell, labels=("a", "b"))
    finally:
        assert signal.signal(signal.SIGINT, earlier) is signal.default_int_handler
    assert (tmp_path / "tidied").exists() and not (tmp_path / "copies/b.ipynb").exists()
    assert_all_gone(tmp_path)


def test_sigterm_ends_even_a_notebook_that_will_not_stop(run, tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "SECONDS_OF_GRACE", 0.1)
    cell = f"signal.signal(2, signal.SIG_IGN); os.kill({os.getpid()}, signal.SIGTERM); time.sleep(600)"
    with pytest.raises(KeyboardInterrupt):
        run(START_CHILDREN % True, cell)
    assert_all_gone(tmp_path)


def test_a_missing_notebook_stops_the_run_before_any_work(tmp_path):
    (tmp_path / "here.ipynb").touch()
    steps = {Notebook(name): 1.0 for name in ("here", "gone")}
    with pytest.raises(GecError, match="gone.ipynb: there is no such notebook"):
        runner.run_notebooks(steps, tmp_path, tmp_path / "copies", {})
    assert not (tmp_path / "copies").exists()


def test_reproduce_ends_with_table3_the_notice_and_the_folders(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.toml").write_text('extends = "smoke"\nnotice = "No evidence."')
    cell = """
from gec_eb_lib.results import Results
from gec_eb_lib.scoring import Score, Signature
score = Score(Signature("m2", "gold", "annotated", "given", ""), (((3, 1, 3),),))
Results(profile, "No evidence.", scores={("t", "dm", seed): score for seed in seeds}).save(out + "/results")
"""
    write_notebook(tmp_path, [cell])
    (tmp_path / "tiny.ipynb").rename(tmp_path / "05_table3.ipynb")
    monkeypatch.setattr(reproducing, "shipped", lambda name: tmp_path)
    monkeypatch.setattr(
        planning,
        "plan",
        lambda _, names, seeds, recipe: [Step("", Notebook("05_table3", f"-{names[0]}", {"seeds": seeds}))],
    )
    assert main(["reproduce", "--profile", "mine.toml", "--methods", "dm", "--seeds", "4,5"]) == 0
    out, err = capfd.readouterr()
    assert out.startswith("Table 3.") and "Profile: mine.toml. No evidence." in out
    assert "DM 75.0 50.0 68.2±0.0" in " ".join(out.split()) and "runs/mine/figures" in out
    assert (
        "[1/1] 05_table3-dm: done" in err and (tmp_path / "runs/mine/notebooks/05_table3-dm.ipynb").exists()
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--profile", "laptop"], "fce"),
        (["--methods", "dn"], "unknown method"),
        (["--seeds", ""], "one seed"),
    ],
)
def test_reproduce_stops_at_once_for_what_cannot_work(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("GEC_EB_DATA", str(tmp_path))
    assert main(["reproduce", "--out", str(tmp_path / "out"), *arguments]) == 1
    assert message in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_notebooks_share_a_process_but_no_variable(run, tmp_path):
    cell = """
import os, sys, weakref
assert "kept" not in globals() and not getattr(sys, "last_kept", lambda: None)()
kept = type("Large", (), {})()
kept.itself, sys.last_kept = kept, weakref.ref(kept)
print(os.getpid(), file=open("pids", "a"), flush=True)
kept
"""
    run(cell, labels=("first", "second"))
    first, second = (tmp_path / "pids").read_text().split()
    assert first == second
    assert_all_gone(tmp_path)
