"""The kernel that runs one notebook: this environment's own, and gone afterwards with all it started."""

import os
import signal
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

from gec_eb_lib.runtime.progress import EVENTS_VARIABLE

# A socket's path may have 103 bytes on macOS, and Jupyter adds a few to ours.
LONGEST_SOCKET_PATH = 95


class Kernel:
    """Its sockets, its log and the events that it relays live in the private folder `scratch`."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.log = scratch / "log"
        self.events = scratch / "events"
        self.log.touch()
        self.events.touch()
        self.process: psutil.Process | None = None
        self.descendants: set[psutil.Process] = set()

    def manager_class(self) -> type[AsyncKernelManager]:
        """What Papermill starts and shuts down the kernel through."""
        kernel, socket = self, self.scratch / "k"
        # A private IPYTHONDIR keeps the user's start-up files out of the results.
        environment = {**os.environ, EVENTS_VARIABLE: str(self.events), "IPYTHONDIR": str(self.scratch)}

        class Manager(AsyncKernelManager):
            async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
                # With no folders to search, "python3" can only mean sys.executable.
                self.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
                self.connection_file = str(kernel.scratch / "connection.json")
                if os.name == "posix" and len(os.fsencode(socket)) <= LONGEST_SOCKET_PATH:
                    self.transport, self.ip = "ipc", str(socket)
                options["extra_arguments"] = [
                    *options["extra_arguments"],
                    "--ext=gec_eb_lib.runner.extension",
                ]
                with kernel.log.open("ab") as log:
                    await super().start_kernel(**options, env=environment, stdout=log, stderr=log)
                with suppress(psutil.NoSuchProcess):
                    kernel.process = psutil.Process(self.provisioner.pid)  # type: ignore[union-attr]

            async def shutdown_kernel(self, **options: Any) -> None:  # type: ignore[override]
                kernel.note_descendants()
                await super().shutdown_kernel(**options)

        return Manager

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
