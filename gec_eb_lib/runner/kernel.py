"""The kernel that runs a command's notebooks: this environment's own, and gone afterwards with its children.

One serves them all in turn, since importing torch and transformers takes longer than most notebooks do.
"""

import os
import signal
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync

from gec_eb_lib.runtime.progress import EVENTS_VARIABLE

# A socket's path may have 103 bytes on macOS, and Jupyter adds a few to ours.
LONGEST_SOCKET_PATH = 95
EXTENSION = "gec_eb_lib.runner.extension"


class Kernel(AsyncKernelManager):
    """Its sockets, its log and the events that it relays live in the private folder `scratch`."""

    def __init__(self, scratch: Path) -> None:
        # With no folders to search, "python3" can only mean sys.executable.
        super().__init__(kernel_name="python3", kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
        self.scratch, self.log_file, self.events = scratch, scratch / "log", scratch / "events"
        self.log_file.touch()
        self.events.touch()
        self.connection_file = str(scratch / "connection.json")
        if os.name == "posix" and len(os.fsencode(socket := scratch / "k")) <= LONGEST_SOCKET_PATH:
            self.transport, self.ip = "ipc", str(socket)
        self.process: psutil.Process | None = None
        self.descendants: set[psutil.Process] = set()
        self.last_client: Any = None

    async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
        # A private IPYTHONDIR keeps the user's start-up files out of the results.
        environment = {**os.environ, EVENTS_VARIABLE: str(self.events), "IPYTHONDIR": str(self.scratch)}
        options["extra_arguments"] = [*options["extra_arguments"], f"--ext={EXTENSION}"]
        with self.log_file.open("ab") as log:
            await super().start_kernel(**options, env=environment, stdout=log, stderr=log)
        with suppress(psutil.NoSuchProcess):
            self.process = psutil.Process(self.provisioner.pid)  # type: ignore[union-attr]

    def client(self, **options: Any) -> Any:
        """Papermill opens one for each notebook, and closes none to a kernel that it was handed."""
        self._close_client()
        self.last_client = super().client(**options)
        return self.last_client

    def start_afresh(self, **_: Any) -> None:
        self.last_client.execute(f"from {EXTENSION} import forget; forget(get_ipython())", silent=True)

    def close(self) -> None:
        """In good order, so that whatever it started can remove its scratch files."""
        self.note_descendants()
        self._close_client()
        if self.has_kernel:
            run_sync(self.shutdown_kernel)()

    def _close_client(self) -> None:
        if self.last_client:
            self.last_client.stop_channels()

    def note_descendants(self) -> None:
        """Once the kernel is dead, nothing tells any more which processes were its own."""
        if self.process:
            with suppress(psutil.Error):
                self.descendants.update(self.process.children(recursive=True))

    def interrupt(self) -> None:
        if self.process:
            with suppress(psutil.Error):
                self.process.send_signal(signal.SIGINT)

    def kill(self) -> None:
        if not self.process:
            return
        self.note_descendants()
        if os.name == "posix":
            # The kernel leads a process group, which also holds children too young to have been noted.
            with suppress(OSError):
                os.killpg(self.process.pid, signal.SIGKILL)
        for process in (self.process, *self.descendants):
            with suppress(psutil.Error):
                process.kill()
