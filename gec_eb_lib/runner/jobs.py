"""Runs a plan's steps side by side, each as a command of its own: on this machine, or on a Slurm cluster."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Protocol

from gec_eb_lib.errors import GecError
from gec_eb_lib.experiment.steps import Step
from gec_eb_lib.runner.signals import noting_stop_requests
from gec_eb_lib.runtime.progress import progress

SECONDS_BETWEEN_LOOKS = 0.5


class Job(Protocol):
    def has_ended(self) -> bool: ...

    def failure(self) -> str:
        """Once it has ended: empty if it went well."""

    def cancel(self) -> None: ...


class Launcher(Protocol):
    n_slots: int

    def start(self, command: Sequence[str], log: Path, slot: int, n_beside: int) -> Job:
        """`n_beside` steps can run at this point of the plan, this one included."""


class LocalJob:
    def __init__(self, command: Sequence[str], log: Path, variables: Mapping[str, str]) -> None:
        with log.open("wb") as stream:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=stream,
                stderr=stream,
                env={**os.environ, **variables},
            )

    def has_ended(self) -> bool:
        return self.process.poll() is not None

    def failure(self) -> str:
        return f"exit status {self.process.returncode}" if self.process.returncode else ""

    def cancel(self) -> None:
        self.process.kill()
        self.process.wait()


class Local:
    """Each job gets one GPU or, where there is none, a share of the cores."""

    def __init__(self, n_jobs: int) -> None:
        import torch

        visible = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
        self.gpus = [visible[i] if visible[0] else str(i) for i in range(torch.cuda.device_count())]
        self.n_slots, self.n_cores = min(n_jobs, len(self.gpus) or n_jobs), torch.get_num_threads()

    def start(self, command: Sequence[str], log: Path, slot: int, n_beside: int) -> Job:
        n_threads = str(max(1, self.n_cores // min(self.n_slots, n_beside)))
        variables = {"OMP_NUM_THREADS": n_threads, "MKL_NUM_THREADS": n_threads}
        return LocalJob(
            command, log, variables | ({"CUDA_VISIBLE_DEVICES": self.gpus[slot]} if self.gpus else {})
        )


def run_jobs(
    steps: Sequence[Step],
    costs: Mapping[str, float],
    command: Callable[[Step], Sequence[str]],
    launcher: Launcher,
    logs: Path,
) -> None:
    """A step that fails stops only those that need it. The error comes once all others have ended."""
    by_label = {step.label: step for step in steps}
    order = TopologicalSorter({step.label: set(step.needs) & by_label.keys() for step in steps})
    order.prepare()
    depths: dict[str, int] = {}
    for step in steps:
        depths[step.label] = 1 + max((depths.get(need, 0) for need in step.needs), default=0)
    ahead = _work_ahead(steps, costs)
    logs.mkdir(parents=True, exist_ok=True)
    log_of = {label: logs / (re.sub(r"[^\w.+-]+", "-", label) + ".log") for label in by_label}
    waiting, finished, failures = list(order.get_ready()), set[str](), []
    running: dict[int, tuple[str, Job]] = {}
    with (
        noting_stop_requests() as stop_requests,
        progress(total=len(steps), label="steps", unit="step") as bar,
    ):
        try:
            while waiting or running:
                # A long step that started last would run alone at the end.
                waiting.sort(key=ahead.__getitem__, reverse=True)
                for slot in [slot for slot in range(launcher.n_slots) if slot not in running][: len(waiting)]:
                    label = waiting.pop(0)
                    n_beside = list(depths.values()).count(depths[label])
                    running[slot] = (
                        label,
                        launcher.start(command(by_label[label]), log_of[label], slot, n_beside),
                    )
                    bar.write(f"{label}: started, with its log in {log_of[label]}", file=sys.stderr)
                time.sleep(SECONDS_BETWEEN_LOOKS)
                if stop_requests:
                    raise KeyboardInterrupt("interrupted. The same command skips what is finished.")
                for slot, (label, job) in [each for each in running.items() if each[1][1].has_ended()]:
                    del running[slot]
                    if cause := job.failure():
                        failures.append(
                            f"{label} failed ({cause}): {_last_line(log_of[label])}\nSee {log_of[label]}"
                        )
                    else:
                        order.done(label)
                        finished.add(label)
                    bar.write(f"{label}: {'failed' if cause else 'done'}", file=sys.stderr)
                    bar.update()
                waiting += order.get_ready()
                bar.set_postfix_str("; ".join(label for label, _ in running.values()))
        finally:
            for _, job in running.values():
                job.cancel()
    if failures:
        kept = f"{len(finished)} of {len(steps)} steps are done and kept; the same command goes on from there"
        raise GecError("\n".join([*failures, kept]))


def _work_ahead(steps: Sequence[Step], costs: Mapping[str, float]) -> dict[str, float]:
    """The cost of each step and of the longest chain of steps that wait for it."""
    ahead: dict[str, float] = {}
    for step in reversed(steps):
        chains = (ahead[later.label] for later in steps if step.label in later.needs)
        ahead[step.label] = costs[step.label] + max(chains, default=0)
    return ahead


def _last_line(log: Path) -> str:
    lines = log.read_text("utf-8", errors="replace").strip().splitlines() if log.is_file() else []
    return lines[-1].removeprefix("gec-eb: error: ") if lines else "it wrote nothing"
