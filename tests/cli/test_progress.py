import importlib
import json
import os
import sys

import pytest

from gec_eb_lib.runner.display import Display
from gec_eb_lib.runner.estimate import Timing, seconds_left
from gec_eb_lib.runtime import progress as bars
from gec_eb_lib.runtime.progress import duration


def worked(cost, seconds):
    return Timing(cost, seconds, seconds_working=seconds)


def bar_event(bar, elapsed, left=0.0, closed=False):
    return {"bar": bar, "words": f"{bar}: 1/9", "elapsed": elapsed, "left": left, "closed": closed}


def test_cached_steps_say_nothing_of_speed():
    cached = [Timing(cost=1000, seconds=4), Timing(cost=1000, seconds=4, seconds_working=1)]
    assert seconds_left(cached, Timing(10), [10]) is None
    assert seconds_left([*cached, worked(10, 100)], Timing(10, seconds=30), [20]) == 70 + 200


def test_a_mostly_cached_step_and_a_tiny_one_do_not_sway_the_estimate():
    done = [worked(1000, 10), worked(0.01, 8), worked(10, 100)]
    assert seconds_left(done, Timing(10), []) == 100


def test_the_first_step_is_judged_by_its_bar():
    current = Timing(cost=10, seconds=20, seconds_working=15, seconds_expected=80)
    assert seconds_left([], current, [10, 5]) == 80 + 150


def test_a_step_that_overruns_still_has_its_bar_to_finish():
    current = Timing(cost=1, seconds=50, seconds_working=50, seconds_expected=25)
    assert seconds_left([worked(100, 1000)], current, []) == 25


def test_free_steps_still_have_to_start():
    assert seconds_left([Timing(0, seconds=6), worked(1, 60)], Timing(1), [0, 0]) == 72


@pytest.mark.parametrize(("seconds", "words"), [(3.4, "3 s"), (150, "2 min"), (3599, "1 h 0 min")])
def test_duration(seconds, words):
    assert duration(seconds) == words


def test_nested_bars_count_once_and_a_terminal_gets_one_line_that_fits(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(os, "get_terminal_size", lambda *_: os.terminal_size((50, 24)))
    display = Display(["train", "table"], [1, 0])
    display.start_step()
    for event in (bar_event("epochs", 0), bar_event("epochs", 8, 600), bar_event("batches", 3, 5)):
        display.take(event)
    display.refresh()
    assert display.current.seconds_working == 8
    shown = capsys.readouterr().err
    assert shown.split("\r")[-1] == "[1/2] train | about 10 min left in all | batches:\x1b[K"
    assert "\n" not in shown


def test_without_a_terminal_short_work_is_silent_and_long_work_logs_plain_lines(monkeypatch, capsys):
    importlib.import_module("ipykernel")  # which does not make this a notebook
    assert list(bars.progress(range(3), label="short")) == [0, 1, 2]
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(bars, "SECONDS_BETWEEN_LINES", 0)
    list(bars.progress(range(3), label="long"))
    out, err = capsys.readouterr()
    assert not out and "\r" not in err and err.splitlines()[-1].startswith("long: 3/3 [")


def test_under_the_runner_a_bar_writes_events_and_nothing_else(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv(bars.EVENTS_VARIABLE, str(tmp_path / "events"))
    with bars.progress(total=1000, label="train") as bar:
        for step in range(1000):
            bar.set_postfix(loss=step)
            bar.update()
    events = [json.loads(line) for line in (tmp_path / "events").read_text().splitlines()]
    assert len(events) < 100 and capsys.readouterr() == ("", "")
    assert events[-1]["closed"] and "1000/1000" in events[-1]["words"] and "loss=999" in events[-1]["words"]
