"""Pages of HTML in one file each, which load nothing from elsewhere and run no script."""

import base64
import html
from collections.abc import Iterable

from gec_eb_lib.report.render.markup import html_caption, tag
from gec_eb_lib.report.render.page import Caption

STYLE = """
body { font: 16px/1.45 system-ui, sans-serif; color: #111; background: #fff;
       max-width: 62em; margin: 2em auto; padding: 0 1em; overflow-wrap: break-word }
h1 { font-size: 1.6em; line-height: 1.2 }
h4 { font-size: 1.1em; margin: 1.2em 0 .5em }
p { margin: .6em 0 }
.caption, details details, .origin { font-size: .88em; color: #444 }
.finding { font-size: 1.1em }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .1em 1em; font-size: .92em }
dt { font-weight: bold; max-width: 8em } dd { margin: 0 }
summary { cursor: pointer }
details.part { border-top: 1px solid #ccc; padding: .5em 0 }
details.part > summary { font-weight: bold } details.part h4 { display: none }
.scroll { margin: .5em 0 1em }
table { border-collapse: collapse; border-block: 2px solid; font-variant-numeric: tabular-nums }
thead { border-bottom: 1px solid }
th, td { padding: .15em .5em; text-align: right; white-space: nowrap }
th:first-child, td:first-child { position: sticky; left: 0; background: #fff }
th[colspan]:not(:empty) { background: linear-gradient(#999, #999) bottom / 90% 1px no-repeat }
tbody tr:hover td { background: #f2f2f2 }
img { max-width: 100%; margin-top: .5em }
@media (max-width: 40em) {
  table { font-size: .85em }
  td:first-child { white-space: normal; min-width: 7.5em; max-width: 38vw }
  td[style] { white-space: normal }
}
"""


def figure_html(svg: bytes, caption: Caption, description: str, inches: float) -> str:
    # As an image, since inline SVGs would share their ids.
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
    image = f'<img alt="{html.escape(description)}" width="{round(140 * inches)}" src="{source}">'
    return tag("h4", caption.title) + image + html_caption(caption)


def folded(title: str, markup: str) -> str:
    return f'<details class="part">{tag("summary", title)}\n{markup}\n</details>'


def web_page(heading: str, body: Iterable[str], style: str = "") -> str:
    """`body` is markup."""
    lines = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<link rel="icon" href="data:,">\n{tag("title", heading)}\n<style>{STYLE}{style}</style>',
        tag("h1", heading),
    ]
    return "\n".join([*lines, *body, "</html>\n"])
