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


class _Panel(ipywidgets.VBox):
    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """With a still picture, for where no kernel runs."""
        panes = "".join(child.value for child in self.children if isinstance(child, ipywidgets.HTML))
        still = f"<p><i>A saved view. Run the notebook to use the controls.</i></p>{panes}"
        return super()._repr_mimebundle_(**options) | {"text/html": still, "text/plain": "<a panel>"}


def sentence_panel(
    correctors: Mapping[str, Corrector], options: Augmentation, text: str, target: str = ""
) -> Any:
    """The first of `correctors` is the base model."""
    wide = {"layout": {"width": "95%"}, "continuous_update": False}  # so that only Enter starts the models
    typed = ipywidgets.Text(text, description="Sentence", **wide)
    # Nothing is ever written into this box: that would race with the user's typing.
    wanted = ipywidgets.Text(description="Target", **wide)
    ranks = [f"BS-{j}" for j in range(1, options.n_candidates + 1)]
    prefix = ipywidgets.Dropdown(options=[sentence.OWN, *ranks], description="Prefix")
    status, above, below = ipywidgets.HTML(), _pane(), _pane()

    @lru_cache(maxsize=8)
    def studied(text: str, target: str) -> list[sentence.Study]:
        pairs = sentence.split_alike(text, target, next(iter(correctors.values())).style)
        return [sentence.study(correctors, options, *pair) for pair in pairs]

    def refresh(change: Any = None) -> None:
        usual = target if typed.value == text else ""
        wanted.placeholder = usual or f"optional; else the correction by {list(correctors)[-1]}"
        status.value, above.value, below.value = "<i>Working…</i>", "", ""
        try:
            if not typed.value.strip():
                raise GecError("Type a sentence, and press Enter.")
            found = studied(typed.value, wanted.value.strip() or usual)
        except Exception as error:  # a callback's traceback would go to a log that nobody has open
            status.value = f"<b>{html.escape(str(error))}</b>"
            if not isinstance(error, GecError):
                raise
            return
        above.value = _shown(
            f"<h4>Corrections</h4>{''.join(map(sentence.corrections_view, found))}"
            "<h4>The base model's candidates, and the decoder inputs made of them</h4>"
            f"{''.join(map(sentence.candidates_view, found))}"
            "<h4>Probability of each target token, in per cent</h4>"
        )
        below.value = _shown("<br>".join(sentence.probabilities_view(each, prefix.value) for each in found))
        status.value = ""

    for control in (typed, wanted, prefix):
        control.observe(refresh, "value")
    refresh()
    return _Panel([typed, wanted, status, above, prefix, below])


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
    return _Panel([ipywidgets.HBox([first, second]), ipywidgets.HBox([kind, page]), pane])


def _pane() -> Any:
    return ipywidgets.HTML(layout={"width": "99%"})


def _shown(markup: str) -> str:
    # A widget grows to its widest content, unless that has no width of its own.
    inner = View(markup)._repr_html_()
    return f'<div style="line-height:1.4;width:0;min-width:100%">{inner}</div>'
