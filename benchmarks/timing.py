"""Times rivals in turns on the same inputs, so that a machine's changing speed hits all alike."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gec_eb_lib.runtime.progress import progress


def race(
    rivals: Mapping[str, Callable[[Any], Any]], inputs: Sequence[Any], warm_up: Any, label: str
) -> tuple[dict[str, float], dict[str, list[Any]]]:
    """Each rival's total seconds, and its result for each input."""
    seconds: dict[str, float] = dict.fromkeys(rivals, 0.0)
    results: dict[str, list[Any]] = {name: [] for name in rivals}
    for work in rivals.values():
        work(warm_up)
    for item in progress(inputs, label=label, unit="batch"):
        for name, work in rivals.items():
            started = time.perf_counter()
            results[name].append(work(item))
            seconds[name] += time.perf_counter() - started
    return seconds, results
