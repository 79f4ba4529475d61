"""The device, the precision and the allocator that the work runs with."""

import ctypes
import os
import platform
import re
import shutil
import subprocess
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch

from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.runtime.products import OneDnnProducts, has_onednn
from gec_eb_lib.settings import Precision

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # glibc's malloc.h


@dataclass(frozen=True)
class Hardware:
    device: torch.device = torch.device("cpu")
    dtype: torch.dtype = torch.float32

    def autocast(self) -> AbstractContextManager[object]:
        """Around a forward pass: chooses the precision and the kernels of its products."""
        is_float32_on_cpu = self.device.type == "cpu" and self.dtype == torch.float32
        if is_float32_on_cpu and torch.is_grad_enabled() and onednn_beats_mkl():
            return OneDnnProducts()
        return self.torch_autocast()

    def torch_autocast(self) -> torch.autocast:
        """The precision alone, on the kernels that torch chooses."""
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16)

    def casting_once(self) -> torch.autocast:
        """Around passes that change no weight: torch keeps their casts until its outermost block ends."""
        return torch.autocast(self.device.type, enabled=False)

    def put(self, array: np.ndarray) -> torch.Tensor:
        """Copies to the device. From pinned memory the host need not wait for a GPU's queued work."""
        tensor = torch.from_numpy(np.ascontiguousarray(array))
        if self.device.type == "cuda":
            return tensor.pin_memory().to(self.device, non_blocking=True)
        return tensor

    def describe(self) -> str:
        precision = str(self.dtype).removeprefix("torch.")
        if self.device.type == "cuda":
            return f"{torch.cuda.get_device_name(self.device)}, {precision}"
        n_threads = torch.get_num_threads()
        return f"{processor_name()}, {n_threads} thread{'s' * (n_threads > 1)}, {precision}"


def choose_hardware(precision: Precision = "auto") -> Hardware:
    """CUDA where there is one, and bfloat16 where it is done in hardware rather than emulated."""
    keep_freed_memory()
    if torch.cuda.is_available():
        device = torch.device("cuda", torch.cuda.current_device())
        require_kernels(device)
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        warn_of_unused_gpu()
        device = torch.device("cpu")
        has_bfloat16 = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    use_bfloat16 = precision == "bfloat16" or (precision == "auto" and has_bfloat16)
    return Hardware(device, torch.bfloat16 if use_bfloat16 else torch.float32)


def require_kernels(device: torch.device) -> None:
    """torch calls a card available even if it has no code for it, and then fails at the first operation."""
    card = torch.cuda.get_device_capability(device)
    built = [re.fullmatch(r"(sm|compute)_(\d+)(\d)[a-z]?", name) for name in torch.cuda.get_arch_list()]
    kernels = [(match[1], (int(match[2]), int(match[3]))) for match in built if match]
    # Machine code ("sm") runs on later cards of its own generation, and portable code on all later ones.
    if kernels and not any(low <= card and (kind == "compute" or low[0] == card[0]) for kind, low in kernels):
        listed = ", ".join(f"{major}.{minor}" for major, minor in sorted({low for _, low in kernels}))
        raise GecError(
            f"the {torch.cuda.get_device_name(device)} has compute capability {card[0]}.{card[1]}, but torch "
            f"{torch.__version__} was built for {listed}. Install a build for this card from pytorch.org, "
            "or set CUDA_VISIBLE_DEVICES to the empty string to work on the CPU"
        )


def keep_freed_memory() -> None:
    """Stops glibc from returning each large tensor to the kernel, which must then zero it again.

    mallopt, unlike the MALLOC_* variables, also works in a notebook kernel that is already running.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, -1)
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # huge pages; torch reads this at its first tensor
    # oneDNN keeps a kernel for each shape of product. Shapes seldom recur, and its default of 1,024
    # kernels, scattered over the heap, strands gigabytes between them.
    for variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(variable, "128")


def return_freed_memory() -> None:
    """Now and then, since a heap that is never trimmed slowly fragments."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def warn_of_unused_gpu() -> None:
    if torch.version.cuda or not shutil.which("nvidia-smi"):
        return
    if "GPU" in subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout:
        version = torch.__version__.split("+")[0]
        warnings.warn(
            "this machine has an NVIDIA GPU, but torch was built for the CPU alone, so the GPU stays idle. "
            f"Fix: run `./run --set-up` in a checkout, or `pip install --force-reinstall torch=={version}`",
            GecWarning,
            stacklevel=2,
        )


@cache
def onednn_beats_mkl() -> bool:
    return has_onednn() and "AMD" in processor_name()


def processor_name() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    for line in cpuinfo.read_text().splitlines() if cpuinfo.exists() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


@contextmanager
def explaining_memory(advice: str) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise GecError(f"the GPU ran out of memory: {advice}") from error
