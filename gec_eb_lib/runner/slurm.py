"""Jobs on a Slurm cluster, through submitit. Its nodes must see this environment and the run folder."""

import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gec_eb_lib.errors import GecError
from gec_eb_lib.runner.jobs import Job

DEFAULTS = {"time": 24 * 60, "job_name": "gec-eb"}  # minutes; submitit's own default is five


class SlurmJob:
    def __init__(self, job: Any) -> None:
        self.job = job

    def has_ended(self) -> bool:
        return self.job.done()

    def failure(self) -> str:
        from submitit.core.utils import UncompletedJobError

        try:
            status = self.job.result()
        except UncompletedJobError:
            return f"Slurm job {self.job.job_id} ended as {self.job.state}"
        return f"exit status {status}" if status else ""

    def cancel(self) -> None:
        self.job.cancel(check=False)


class Slurm:
    def __init__(self, n_jobs: int, options: Mapping[str, Any], folder: Path) -> None:
        """`options` are sbatch's, such as partition, time (in minutes), gres and cpus_per_task."""
        try:
            import submitit
        except ImportError as error:
            raise GecError(
                '--slurm needs submitit: pip install "gec-eb[slurm]", or pip install submitit'
            ) from error
        if not shutil.which("sbatch"):
            raise GecError("--slurm needs the command sbatch, so run it on the cluster's login node")
        self.n_slots, self.executor = n_jobs, submitit.SlurmExecutor(folder)
        try:
            self.executor.update_parameters(
                **DEFAULTS | {key.replace("-", "_"): value for key, value in options.items()}
            )
        except ValueError as error:
            raise GecError(f"--slurm: {error}") from error

    def start(self, command: Sequence[str], log: Path, slot: int, n_beside: int) -> Job:
        from submitit.core.utils import FailedJobError

        try:
            return SlurmJob(self.executor.submit(_logged, list(command), log.absolute(), Path.cwd()))
        except FailedJobError as error:
            raise GecError(f"Slurm refused the job: {error}") from error


def _logged(command: list[str], log: Path, folder: Path) -> int:
    with log.open("wb") as stream:
        return subprocess.run(command, cwd=folder, stdout=stream, stderr=stream).returncode
