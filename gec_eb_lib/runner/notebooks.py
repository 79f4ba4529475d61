"""Runs notebooks in order through Papermill, and keeps the executed copies."""

import json
import logging
import tempfile
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import nbformat
import papermill
from nbclient.exceptions import DeadKernelError

from gec_eb_lib.errors import GecError, NothingToShow
from gec_eb_lib.experiment.steps import Notebook
from gec_eb_lib.runner.display import Display
from gec_eb_lib.runner.kernel import Kernel
from gec_eb_lib.runner.signals import noting_stop_requests
from gec_eb_lib.runtime.files import explaining_full_disk
from gec_eb_lib.runtime.ownership import write_files

SECONDS_BETWEEN_LOOKS = 0.5
# How long an interrupted notebook may take to tidy up before it is killed.
SECONDS_OF_GRACE = 3.0
DRAFT = "draft.ipynb"  # Papermill rewrites its output in place, which two runs or a full disk would garble
WORKED = "worked-example"  # the tag of cells that cost time and make nothing, which a batch run leaves out


def run_notebooks(
    costs: Mapping[Notebook, float], notebooks: Path, copies: Path, common: dict[str, Any]
) -> None:
    """Each gets its own parameters and the `common` ones. The first failure stops all."""
    paths = [notebooks / f"{each.name}.ipynb" for each in costs]
    if missing := [path for path in paths if not path.is_file()]:
        raise GecError(f"{missing[0]}: there is no such notebook")
    copies.mkdir(parents=True, exist_ok=True)
    display = Display([each.label for each in costs], list(costs.values()))
    with (
        _papermill_silenced(),
        noting_stop_requests() as stop_requests,
        tempfile.TemporaryDirectory(prefix="gec-eb-") as scratch,
        ThreadPoolExecutor(1) as thread,
    ):
        kernel = Kernel(Path(scratch))
        try:
            for each, notebook in zip(costs, paths, strict=True):
                copy, parameters = copies / f"{each.label}.ipynb", common | each.parameters
                display.start_step()
                try:
                    with explaining_full_disk(copy):
                        running = thread.submit(_execute, kernel, notebook, parameters)
                        _follow(running, kernel, display, stop_requests)
                        _keep(running, kernel, copy, stop_requests)
                finally:
                    display.clear()
                display.finish_step()
        finally:
            wait([thread.submit(kernel.close)], SECONDS_OF_GRACE)
            kernel.kill()


def _execute(kernel: Kernel, notebook: Path, parameters: dict[str, Any]) -> None:
    source = nbformat.read(notebook, 4)
    source.cells = [cell for cell in source.cells if WORKED not in cell.metadata.get("tags", ())]
    nbformat.write(source, notebook := kernel.scratch / "source.ipynb")
    papermill.execute_notebook(
        _untemplated(notebook),
        _untemplated(kernel.scratch / DRAFT),
        # Papermill would pass a tuple on as its text.
        parameters=json.loads(json.dumps(parameters, default=str)),
        kernel_name="python3",
        km=kernel,
        on_notebook_start=kernel.start_afresh,
        progress_bar=False,
        request_save_on_cell_execute=False,
        start_timeout=300,
    )


def _follow(running: Future[None], kernel: Kernel, display: Display, stop_requests: list[float]) -> None:
    try:
        with kernel.events.open("r+b") as events:
            interrupted = False
            while not running.done():
                kernel.note_descendants()
                if stop_requests and not interrupted:
                    kernel.interrupt()
                    interrupted = True
                elif stop_requests and time.monotonic() - stop_requests[0] > SECONDS_OF_GRACE:
                    kernel.kill()
                wait([running], SECONDS_BETWEEN_LOOKS)
                _show_events(events, display)
            _show_events(events, display)
            events.truncate(0)
    finally:
        while not running.done():
            kernel.kill()
            wait([running], SECONDS_BETWEEN_LOOKS)


def _keep(running: Future[None], kernel: Kernel, copy: Path, stop_requests: list[float]) -> None:
    """Saves the executed copy, however it ended, and then raises what stopped it."""
    with suppress(*(OSError,) if stop_requests or running.exception() else ()):
        write_files({copy: (kernel.scratch / DRAFT).read_bytes()})
        (kernel.scratch / DRAFT).unlink()
    if stop_requests:
        raise KeyboardInterrupt(f"interrupted in {copy.stem}. The same command skips what is finished.")
    if error := running.exception():
        raise _explained(error, copy, kernel.log_file)


def _show_events(events: BinaryIO, display: Display) -> None:
    while (line := events.readline()).endswith(b"\n"):
        display.take(json.loads(line))
    events.seek(-len(line), 1)  # the kernel is still writing this one
    display.refresh()


def _explained(error: BaseException, copy: Path, log: Path) -> BaseException:
    if isinstance(error, papermill.PapermillExecutionError):
        if error.ename in (GecError.__name__, NothingToShow.__name__):
            return GecError(error.evalue)
        return GecError(f"{copy.stem} failed with {error.ename}: {error.evalue}\nThe traceback is in {copy}")
    if isinstance(error, RuntimeError):
        last_words = log.read_text(errors="replace").strip().splitlines()[-1:]
        cause = "died, perhaps for lack of memory" if isinstance(error, DeadKernelError) else "did not start"
        return GecError("\n".join([f"the Python process of {copy.stem} {cause}. See {copy}", *last_words]))
    return error


def _untemplated(path: Path) -> str:
    """Papermill fills in braces in paths."""
    return str(path.absolute()).replace("{", "{{").replace("}", "}}")


@contextmanager
def _papermill_silenced() -> Iterator[None]:
    """It logs each failure that it also raises."""
    logger = logging.getLogger("papermill")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled
