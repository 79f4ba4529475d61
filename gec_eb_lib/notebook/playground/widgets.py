"""The playground's two panels."""

import html
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

from gec_eb_lib.correcting import Corrector
from gec_eb_lib.errors import GecError
from gec_eb_lib.notebook.playground import differences, sentence
from gec_eb_lib.notebook.views import View
from gec_eb_lib.settings import Augmentation
from gec_eb_lib.text.examples import Example

try:
    import ipywidgets
except ImportError as error:
    raise GecError(
        "the playground needs ipywidgets: pip install ipywidgets, then start JupyterLab anew"
    ) from error

SENTENCES_A_PAGE = 4


def sentence_panel(
    correctors: Mapping[str, Corrector], options: Augmentation, text: str, target: str = ""
) -> Any:
    """The first of `correctors` is the base model."""
    wide = {"layout": {"width": "95%"}, "continuous_update": False}  # so that only Enter starts the models
    typed = ipywidgets.Text(text, description="Sentence", **wide)
    wanted = ipywidgets.Text(
        target,
        description="Target",
        placeholder=f"optional; else the correction by {list(correctors)[-1]}",
        **wide,
    )
    ranks = [f"BS-{j}" for j in range(1, options.n_candidates + 1)]
    prefix = ipywidgets.Dropdown(options=[sentence.OWN, *ranks], description="Prefix")
    status, above, below = ipywidgets.HTML(), _pane(), _pane()

    @lru_cache(maxsize=8)
    def studied(text: str, target: str) -> sentence.Study:
        return sentence.study(correctors, options, text, target)

    def refresh(change: Any = None) -> None:
        if change and change["owner"] is typed and wanted.value:
            wanted.value = ""  # it was the last sentence's; this refreshes too
            return
        status.value, above.value, below.value = "<i>Working…</i>", "", ""
        try:
            if not typed.value.strip():
                raise GecError("Type a sentence, and press Enter.")
            found = studied(typed.value, wanted.value)
        except Exception as error:  # a callback's traceback would go to a log that nobody has open
            status.value = f"<b>{html.escape(str(error))}</b>"
            if not isinstance(error, GecError):
                raise
            return
        above.value = _shown(
            f"<h4>Corrections</h4>{sentence.corrections_view(found)}"
            f"<h4>The base model's candidates, and the decoder inputs made of them</h4>"
            f"{sentence.candidates_view(found)}<h4>Probability of each target token, in per cent</h4>"
        )
        status.value, below.value = "", _shown(sentence.probabilities_view(found, prefix.value))

    for control in (typed, wanted, prefix):
        control.observe(refresh, "value")
    refresh()
    return ipywidgets.VBox([typed, wanted, status, above, prefix, below])


def differences_panel(
    examples: Sequence[Example], outputs: Mapping[str, Sequence[str]], use_errant: bool
) -> Any:
    """`outputs` are by label. It opens on CE, or else the first system, against the last."""
    labels = list(outputs)
    first = ipywidgets.Dropdown(
        options=labels, value="CE" if "CE" in labels[:-1] else labels[0], description="Compare"
    )
    second = ipywidgets.Dropdown(options=labels, value=labels[-1], description="with")
    kind = ipywidgets.Dropdown(description="Error type")
    page, pane = ipywidgets.BoundedIntText(1, min=1, description="Page"), _pane()

    @cache
    def groups(a: str, b: str) -> dict[str, list[differences.Difference]]:
        return differences.by_type(examples, outputs[a], outputs[b], use_errant)

    def list_types(_: object = None) -> None:
        found = groups(first.value, second.value)
        kind.options = [(f"{name} ({len(rows):,})", name) for name, rows in found.items()]
        kind.value = differences.ALL
        open_type()

    def open_type(_: object = None) -> None:
        page.value = 1
        show_page()

    def show_page(_: object = None) -> None:
        pair = first.value, second.value
        rows = groups(*pair).get(kind.value, [])
        page.max = max(1, -(-len(rows) // SENTENCES_A_PAGE))
        shown = rows[(page.value - 1) * SENTENCES_A_PAGE :][:SENTENCES_A_PAGE]
        pane.value = _shown(
            f"<p>{len(rows):,} of {len(examples):,} sentences; page {page.value} of {page.max}</p>"
            + "".join(differences.difference_view(row, examples[row.index], pair) for row in shown)
        )

    list_types()
    for control, react in ((first, list_types), (second, list_types), (kind, open_type), (page, show_page)):
        control.observe(react, "value")
    return ipywidgets.VBox([ipywidgets.HBox([first, second]), ipywidgets.HBox([kind, page]), pane])


def _pane() -> Any:
    return ipywidgets.HTML(layout={"width": "99%"})


def _shown(markup: str) -> str:
    return View(f'<div style="line-height:1.4">{markup}</div>')._repr_html_()
