import os
import socket
import subprocess
import sys

import numpy as np
import pytest

from gec_eb_lib.experiment import Experiment


@pytest.mark.slow
def test_two_processes_match_one_on_the_same_batches(tiny_profile, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    torchrun = (
        f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}".split()
    )
    command = [
        sys.executable,
        *torchrun,
        "-m",
        "gec_eb_lib",
        "train",
        "--profile",
        tiny_profile,
        "--out",
        tmp_path / "two",
    ]
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo", "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(command, env=os.environ | loopback, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    assert [line.split()[0] for line in done.stdout.splitlines() if "\t" in line] == [
        "base",
        "ce",
        "da",
        "dm",
    ]

    one, two = Experiment(tiny_profile, tmp_path / "one"), Experiment(tiny_profile, tmp_path / "two")
    assert len(two.results().scores) == 4  # so what follows was read, and not made here
    assert two.candidates() == one.candidates()
    for system in ("ce", "da", "dm"):
        alone, shared = one.fine_tune(system, 1).logs, two.fine_tune(system, 1).logs
        assert [row["loss"] for row in shared["updates"]] == pytest.approx(
            [r["loss"] for r in alone["updates"]], abs=1e-3
        )
        assert two.outputs("mine", system, 1) == one.outputs("mine", system, 1)
    rewards = [[row["rewards"] for row in logs["scorer"]] for logs in (shared, alone)]
    np.testing.assert_allclose(*rewards, atol=1e-3)
