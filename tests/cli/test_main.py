import subprocess
import sys
import warnings

import pytest

from gec_eb_lib.cli import report
from gec_eb_lib.cli.main import main
from gec_eb_lib.errors import GecError, GecWarning


@pytest.mark.parametrize(
    ("fault", "code", "message"),
    [
        (GecError("a.m2, line 3: no source"), 1, "error: a.m2, line 3: no source"),
        (FileNotFoundError(2, "No such file", "a.txt"), 1, "error: a.txt: No such file"),
        (OSError(28, "No space left"), 1, "error: [Errno 28] No space left"),
        (KeyboardInterrupt(), 130, "interrupted"),
    ],
)
def test_a_fault_is_one_line_on_stderr(fault, code, message, monkeypatch, capsys):
    def command(args):
        raise fault

    monkeypatch.setattr(report, "_report", command)
    assert main(["report", "--out", "x"]) == code
    assert capsys.readouterr() == ("", f"gec-eb: {message}\n")


def test_a_warning_is_one_line_shown_once(monkeypatch, capsys):
    def command(args):
        for _ in range(2):
            warnings.warn("three blank\nlines", GecWarning, stacklevel=1)
        print("41.3")

    monkeypatch.setattr(report, "_report", command)
    assert main(["report", "--out", "x"]) == 0
    assert capsys.readouterr() == ("41.3\n", "gec-eb: warning: three blank lines\n")


def test_missing_results_are_named_before_anything_is_written(tmp_path, capsys):
    assert main(["report", "--results", str(tmp_path), "--out", str(tmp_path / "out")]) == 1
    assert f"{tmp_path}: no results here" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "gec_eb_lib", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    commands = ("reproduce", "report", "score", "compare", "correct", "export", "data", "init")
    assert all(f"    {name}" in done.stdout for name in commands)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "argparse" in imported and not imported & {"torch", "pandas", "matplotlib", "papermill", "spacy"}


def test_a_reader_that_leaves_early_is_no_error():
    code = (
        "import sys; from gec_eb_lib.cli import main, report;"
        "report._report = lambda args: print(sys.stdin.read()); sys.exit(main.main(['report', '--out', 'x']))"
    )
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as process:
        process.stdout.close()
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
