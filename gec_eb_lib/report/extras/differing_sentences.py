"""A web page of the sentences on which two systems differ, with each edit coloured by its outcome."""

import html
from collections.abc import Sequence

from gec_eb_lib.analysis.error_types import NEEDLESS, RIGHT, WRONG
from gec_eb_lib.report.extras.error_analysis import Analyses, first_two
from gec_eb_lib.report.render.markup import tag
from gec_eb_lib.report.render.web_page import web_page
from gec_eb_lib.text.examples import Edit, tokens

# Okabe and Ito's colours. Each outcome also has a sign, for readers who cannot tell them apart.
LOOKS = {RIGHT: ("right", "✓"), WRONG: ("wrong", "≠"), NEEDLESS: ("needless", "✗"), "gold": ("gold", "")}
STYLE = """
.right { background: #009e7340 } .wrong { background: #e69f0055 } .needless { background: #d55e0055 }
.gold { background: #56b4e940 } span[title] { padding: 0 .15em; border-radius: .2em }
ins { font-weight: bold }
section { border-top: 1px solid #ccc; padding: .2em 0 } section dl { margin: .3em 0; font-size: 1em }
dt { font-weight: normal; color: #444 }
"""


def differing_sentences(analyses: Analyses, test: str = "") -> str:
    """Of the first two systems, each with its first seed. The page holds the test set's text."""
    pair = {name: seeds[0] for name, seeds in first_two(analyses).items()}
    first, second = pair.values()
    sections = []
    for index, example in enumerate(first.gold):
        if first.outputs[index].split() != second.outputs[index].split():
            rows = [(name, each.proposed[index]) for name, each in pair.items()]
            wanted = dict.fromkeys(each.wanted[index] for each in pair.values())
            rows += [
                ("Reference", [(edit, "gold") for edit in edits if edit.kind != "UNK"]) for edits in wanted
            ]
            lines = "".join(
                f"{tag('dt', name)}<dd>{_marked(example.source, edits)}</dd>" for name, edits in rows
            )
            sections.append(
                f'<section id="line-{index + 1}"><b>Line {index + 1}</b><dl>{lines}</dl></section>'
            )
    key = " ".join(_edit("old", "new", outcome, "") + f" {outcome}" for outcome in (RIGHT, WRONG, NEEDLESS))
    counted = (
        f"They differ on {len(sections):,} of {len(first.gold):,} "
        "sentences. Point at an edit to see its type."
    )
    heading = f"Where {' and '.join(pair)} differ" + f" on {test}" * bool(test)
    return web_page(heading, [tag("p", counted), f"<p>{key}</p>", *sections], STYLE)


def _marked(source: str, edits: Sequence[tuple[Edit, str]]) -> str:
    words, parts, position = tokens(source), [], 0
    for edit, outcome in sorted(edits, key=lambda each: (each[0].start, each[0].end)):
        parts.append(html.escape(" ".join(words[position : edit.start])))
        parts.append(_edit(" ".join(words[edit.start : edit.end]), edit.corrections[0], outcome, edit.kind))
        position = max(position, edit.end)
    return " ".join(filter(None, [*parts, html.escape(" ".join(words[position:]))]))


def _edit(before: str, after: str, outcome: str, kind: str) -> str:
    look, sign = LOOKS[outcome]
    inside = " ".join([tag("del", before)] * bool(before) + [tag("ins", after)] * bool(after))
    return (
        f'<span class="{look}" title="{html.escape(kind)}">{inside}{f"<sup>{sign}</sup>" * bool(sign)}</span>'
    )
