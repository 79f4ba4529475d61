"""`./run` against stand-ins for the installers, which write down their calls and install nothing."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SHELL_TOOLS = [
    "bash",
    "basename",
    "cat",
    "cp",
    "dirname",
    "grep",
    "ln",
    "ls",
    "mkdir",
    "readlink",
    "rm",
    "sed",
    "sleep",
]

# One script under many names. A call that matches $FAIL fails, and one that matches $KILL ends the launcher.
STAND_IN = r"""#!/usr/bin/env bash
name=$(basename "$0"); call="$name $*"; prefix=$(dirname "$0")/..
echo "$call" >>"$CALLS"
[[ $call != *"${KILL:-never}"* ]] || kill -9 0
[[ $call != *"${FAIL:-never}"* ]] || exit 1
make_prefix() { mkdir -p "$1/bin"; cp "$0" "$1/bin/python"; }
[[ $call != *"env create"* ]] || ! grep -q -e "- ${LACKS:-never}" "$7" || exit 1
case $call in
    *--dry-run) ;;
    *"env create"*) [ -z "${OFFLINE:-}" ] || exit 1
        echo "installer noise"; cat; sleep "${SLOW:-0}"; make_prefix "$5" ;;
    "python3 -m venv"*) make_prefix "$3"; : >"$3/pyvenv.cfg" ;;
    nvidia-smi*) echo "${GPUS:-GPU 0: Stand-in}" ;;
    *"pip install"*--force-reinstall*) : >"$prefix/cuda-wheel" ;;
    *torch.version.cuda*) [ -f "$prefix/cuda-wheel" ] ;;
    *torch.__version__*) echo 2.10.0 ;;
    *runpy*") gec_eb_lib "*) exec "$REAL_PYTHON" "$@" ;;
    *runpy*) shift 2; echo "$*" ;;
esac
"""
MAIN = """import os, sys
print({name!r}, os.getcwd(), sys.argv[1:], sys.stdin.read())
sys.exit(3 if "x" in sys.argv else 0)
"""


class Machine:
    def __init__(self, folder):
        self.folder, self.bin, self.log = folder, folder / "bin", folder / "calls"
        self.bin.mkdir()
        for tool in SHELL_TOOLS:
            (self.bin / tool).symlink_to(shutil.which(tool))
        self.checkout = self.clone("my checkout")
        self.home = self.checkout / ".gec-eb-env"

    def clone(self, name):
        checkout = self.folder / name
        for file in ("run", ".ci/run", "environment.yml", "pyproject.toml"):
            (checkout / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / file, checkout / file)
        (checkout / "gec_eb_lib").mkdir()
        (checkout / "gec_eb_lib/__init__.py").touch()
        (checkout / "gec_eb_lib/__main__.py").write_text(MAIN.format(name=name))
        return checkout

    def add(self, *programs):
        for program in programs:
            (self.bin / program).write_text(STAND_IN)
            (self.bin / program).chmod(0o755)

    def start(self, *arguments, script=None, cwd=None, **variables):
        environment = {"PATH": self.bin, "CALLS": self.log, "REAL_PYTHON": sys.executable, **variables}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [script or self.checkout / "run", *arguments]
        return subprocess.Popen(
            command, cwd=cwd or self.folder, env=environment, text=True, start_new_session=True, **pipes
        )

    def run(self, *arguments, code=0, **options):
        self.log.write_text("")
        process = self.start(*arguments, **options)
        self.out, self.err = process.communicate("typed", timeout=60)
        assert process.returncode == code, self.err
        return self

    def calls(self, part):
        return [line for line in self.log.read_text().splitlines() if part in line]


@pytest.fixture
def bare(tmp_path):
    return Machine(tmp_path.resolve())


@pytest.fixture
def machine(bare):
    bare.add("micromamba")
    return bare


def test_the_first_run_sets_up_once_and_leaves_the_streams_and_directory_to_the_command(machine):
    assert machine.run().out == f"my checkout {machine.folder} ['reproduce'] typed\n"
    assert machine.calls("env create") and "installer noise" in machine.err
    assert machine.run("score", "a b", "x", code=3).out.endswith("['score', 'a b', 'x'] typed\n")
    assert machine.err == "" and not machine.calls("create") + machine.calls("install")


@pytest.mark.parametrize("programs", [["micromamba", "mamba", "conda"], ["mamba", "conda"], ["conda"]])
def test_the_fastest_installer_is_used(bare, programs):
    bare.add("python3", *programs)
    assert [call.split()[0] for call in bare.run("--set-up").calls("create")] == programs[:1]
    assert bare.out == f"{bare.home}/env/bin/python\n"


def test_where_conda_has_no_fairseq_the_rest_is_set_up(machine):
    assert "left out fairseq" in machine.run(LACKS="fairseq").err and "reproduce" in machine.out
    assert "pytorch" in (machine.home / "environment.yml").read_text()
    assert not machine.run(LACKS="fairseq").calls("create")


def test_a_failed_download_does_not_cost_fairseq(machine):
    assert "tries again" in machine.run(OFFLINE="yes", code=1).err
    assert "fairseq" in (machine.home / "environment.yml").read_text()


def test_a_conda_that_is_only_a_shell_function_is_found(bare):
    bare.add("hidden")
    assert bare.run("--set-up", CONDA_EXE=bare.bin / "hidden").calls("hidden env create")


def test_pip_gets_the_same_pins_and_gives_way_to_conda_but_not_the_reverse(bare):
    assert "neither micromamba" in bare.run(code=1).err
    bare.add("python3")
    assert "leaves out fairseq" in bare.run("--set-up").err and bare.calls(
        f"--constraint {bare.home}/pins.txt"
    )
    pins = dict(line.split("==") for line in (bare.home / "pins.txt").read_text().splitlines())
    assert set(pins) == {"torch", "transformers", "spacy", "errant", "ipykernel"}
    specification = (ROOT / "environment.yml").read_text().replace("==", "=")
    assert all(f"{name}={version.removesuffix('.*')}\n" in specification for name, version in pins.items())
    bare.add("conda")
    assert bare.run("--set-up").calls("conda env create")
    (bare.bin / "conda").unlink()
    assert not bare.run("--set-up").calls("venv")


@pytest.mark.parametrize(
    ("file", "old", "new", "rebuilds"),
    [
        ("environment.yml", "- tqdm", "- tqdm=4", True),
        ("pyproject.toml", '"pytest"', '"pytest>=8"', True),
        ("pyproject.toml", "line-length = ", "line-length =  ", False),
    ],
)
def test_only_a_changed_specification_rebuilds(machine, file, old, new, rebuilds):
    machine.run("--set-up")
    (machine.checkout / file).write_text((ROOT / file).read_text().replace(old, new))
    assert bool(machine.run("--set-up").calls("create")) == rebuilds


def test_a_moved_environment_is_rebuilt(machine):
    machine.run("--set-up")
    moved = machine.checkout.rename(machine.folder / "moved")
    assert machine.run("--set-up", script=moved / "run").calls("create")


@pytest.mark.parametrize(("how", "code"), [("FAIL", 1), ("KILL", -9)])
@pytest.mark.parametrize("when", ["env create", "--editable"])
def test_a_broken_off_set_up_starts_again(machine, how, code, when):
    assert machine.run(code=code, **{how: when}).out == ""
    assert machine.run().calls("create") and "reproduce" in machine.out


def test_two_first_runs_at_once_set_up_once(machine):
    processes = [machine.start("--set-up", SLOW="0.5") for _ in range(2)]
    for process in processes:
        assert "ready" in process.communicate(timeout=60)[1]
    assert len(machine.calls("create")) == 1


def test_a_folder_that_another_first_run_has_just_claimed_is_not_taken_for_the_users(machine):
    (machine.bin / "ls").unlink()
    (machine.bin / "ls").write_text('#!/usr/bin/env bash\n: >"$2/made-by-gec-eb"; echo made-by-gec-eb\n')
    (machine.bin / "ls").chmod(0o755)
    assert "ready" in machine.run("--set-up").err


def test_a_folder_of_the_users_is_left_alone(machine):
    (machine.folder / "mine/env").mkdir(parents=True)
    assert "did not put there" in machine.run(GEC_EB_ENV="mine", code=1).err
    assert list((machine.folder / "mine").rglob("*")) == [machine.folder / "mine/env"]


def test_checkouts_share_an_environment_and_each_runs_its_own_code(machine):
    other = machine.clone("other")
    machine.run("--set-up", GEC_EB_ENV="common")
    (machine.bin / "link").symlink_to("../other/run")
    machine.run(script=machine.bin / "link", cwd=machine.checkout, GEC_EB_ENV="../common")
    assert machine.out.startswith(f"other {machine.checkout} ") and not machine.calls("create")
    assert not (other / ".gec-eb-env").exists()


def test_a_gpu_gets_the_cuda_wheel_of_the_same_torch_once(machine):
    machine.run("--set-up")
    machine.add("nvidia-smi")
    assert not machine.run("--set-up", GPUS="No devices found.").calls("torch")
    assert not machine.run("--set-up", CUDA_VISIBLE_DEVICES="").calls("torch")
    assert machine.run("--set-up").calls("--force-reinstall --no-deps torch==2.10.0")
    assert not machine.run("--set-up").calls("install") + machine.calls("create")


def test_a_failed_swap_keeps_the_environment_but_a_killed_one_does_not(machine):
    machine.add("nvidia-smi")
    assert "CUDA_VISIBLE_DEVICES" in machine.run("--set-up", FAIL="--force-reinstall", code=1).err
    assert not machine.run("--set-up", CUDA_VISIBLE_DEVICES="").calls("create")
    machine.run("--set-up", KILL="--force-reinstall", code=-9)
    assert machine.run("--set-up").calls("create") and machine.calls("--force-reinstall")


def test_test_checks_everything_and_passes_its_arguments_on(machine):
    pytest_call = f"pytest -c {machine.checkout}/pyproject.toml"
    whole = machine.run("test", "--all", "-k", "bin").out
    assert whole.startswith(f"{pytest_call} -n 2 ")
    assert whole.endswith(f" {machine.checkout}/tests --all -k bin\n")
    assert all(map(machine.calls, ["ruff check .", "ruff format --check .", "-m mypy"]))
    assert machine.run("test", "test_a.py::test_b").out == f"{pytest_call} test_a.py::test_b\n"
    assert machine.run("test", FAIL="ruff check", code=1).out == ""


def test_bench_installs_its_extra_once_and_lab_opens_the_notebooks(machine):
    assert machine.run("bench", "--json").out == "benchmarks --json\n" and machine.calls("[bench]")
    assert not machine.run("bench").calls("install")
    assert machine.run("lab").out.startswith(f"jupyterlab --ServerApp.root_dir={machine.checkout} ")
    assert machine.run("papermill", "a.ipynb", "b.ipynb").out == "papermill a.ipynb b.ipynb\n"


def test_help_needs_no_set_up(bare):
    assert "./run test" in bare.run("--help").out and not bare.home.exists()


def test_ci_runs_the_tests(machine):
    assert machine.run(script=machine.checkout / ".ci/run").out.startswith("pytest -c")
