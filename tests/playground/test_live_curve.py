from types import SimpleNamespace
from xml.etree import ElementTree

from gec_eb_lib.runtime import live_curve
from gec_eb_lib.runtime.progress import progress, show_losses


def rows(*losses):
    return [{"update": update, "loss": loss} for update, loss in enumerate(losses, 1)]


def test_the_curve_spans_the_axes_as_far_as_training_has_come():
    svg = ElementTree.fromstring(live_curve.curve_svg("a <b> & c", rows(3.0, 1.0), 4))
    assert svg.find("polyline").get("points") == "160.0,28.0 270.0,168.0"
    assert [text.text for text in svg.iter("text")][::3] == [
        "a <b> & c: loss for each gold token",
        "update 2 of 4",
    ]
    long_and_flat = ElementTree.fromstring(live_curve.curve_svg("", rows(*[1.0] * 1000), 1000))
    assert len(long_and_flat.find("polyline").get("points").split()) <= live_curve.MAX_POINTS


def test_a_notebook_redraws_one_picture_of_a_resumed_run_and_then_removes_it(monkeypatch):
    shown = []

    def record(picture, **options):
        shown.append((options.get("display_id"), picture["text/html"]))
        return SimpleNamespace(update=record)

    monkeypatch.setattr("IPython.display.display", record)
    monkeypatch.setattr("IPython.get_ipython", lambda: SimpleNamespace(kernel=object()))
    monkeypatch.setattr(live_curve, "SECONDS_BETWEEN_DRAWINGS", 0)
    with progress(total=3, label="ce") as bar:  # two updates were made before
        for losses in ((4, 3, 2), (4, 3, 2, 1)):
            bar.update()
            show_losses(bar, rows(*losses))
    assert [is_new for is_new, _ in shown] == [True, None, None]
    assert "update 3 of 5" in shown[0][1] and "update 4 of 5" in shown[1][1] and not shown[2][1]
