import platform

import nbformat
import pytest
import torch
from nbclient import NotebookClient

from gec_eb_lib.errors import GecError
from gec_eb_lib.runtime.hardware import choose_hardware

PROBE = """
import ctypes
import torch
from gec_eb_lib.runtime.hardware import choose_hardware

class Counts(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int) for name in "arena ordblks smblks n_mapped a b c d e f".split()]

libc = ctypes.CDLL(None)
libc.mallinfo.restype = Counts

def maps_a_large_tensor():
    before = libc.mallinfo().n_mapped
    held = torch.empty(1 << 26)
    return libc.mallinfo().n_mapped > before

by_default = maps_a_large_tensor()
with choose_hardware("bfloat16").autocast():
    print(by_default, maps_a_large_tensor(), (torch.ones(2, 2) @ torch.ones(2, 2)).dtype, end="")
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc's allocator is tuned")
def test_the_allocator_and_bfloat16_take_effect_in_a_running_kernel(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(PROBE)])
    NotebookClient(notebook, timeout=300).execute()
    printed = "".join(output.text for output in notebook.cells[0].outputs if output.get("name") == "stdout")
    assert printed == "True False torch.bfloat16"


@pytest.mark.parametrize(
    ("card", "works"), [((6, 1), False), ((7, 5), True), ((9, 0), False), ((13, 0), True)]
)
def test_a_card_that_torch_has_no_kernels_for_gets_a_message(monkeypatch, card, works):
    answers = {
        "is_available": True,
        "current_device": 0,
        "is_bf16_supported": False,
        "get_device_name": "Card",
    }
    answers |= {"get_device_capability": card, "get_arch_list": ["sm_70", "sm_80", "sm_120", "compute_120"]}
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer, **__: answer)
    if works:
        assert choose_hardware().device.type == "cuda"
    else:
        with pytest.raises(GecError, match="built for 7.0, 8.0, 12.0.*CUDA_VISIBLE_DEVICES"):
            choose_hardware()
