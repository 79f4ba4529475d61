"""The whole report as one HTML file, which loads nothing from elsewhere and runs no script."""

import base64
from collections.abc import Iterable, Mapping
from html import escape

STYLE = """
body { font: 16px/1.45 system-ui, sans-serif; color: #111; background: #fff;
       max-width: 62em; margin: 2em auto; padding: 0 1em }
nav a { margin-right: 1em; white-space: nowrap; color: #0060a0 }
section { border-top: 1px solid #ccc; margin-top: 2em; overflow-x: auto }
h4 { font-size: 1.2em; margin: 1em 0 0 }
p { margin: .6em 0 }
p:has(small) { margin: .15em 0; color: #444 }
table { border-collapse: collapse; border-block: 2px solid; margin-bottom: 1.4em;
        font-variant-numeric: tabular-nums }
thead { border-bottom: 1px solid }
th, td { padding: .15em .6em; text-align: right; white-space: nowrap }
th[colspan]:not(:empty) { background: linear-gradient(#999, #999) bottom / 90% 1px no-repeat }
tbody tr:hover { background: #f2f2f2 }
img { width: 30em; max-width: 100%; margin-top: 1em }
"""


def figure_section(title: str, svg: bytes) -> str:
    # As an image, since inline SVGs would share their ids.
    data = base64.b64encode(svg).decode()
    return f'<h4>{escape(title)}</h4><img alt="{escape(title)}" src="data:image/svg+xml;base64,{data}">'


def skipped_section(title: str, reason: str) -> str:
    return f"<h4>{escape(title)}</h4><p>Not measured. {escape(reason)}.</p>"


def web_page(origins: Iterable[str], runs: Mapping[str, Mapping[str, str]]) -> str:
    """`runs` holds markup by a run's name, which may be empty, and then by the title of the section."""
    menu, body = [], []
    for run_number, (run, sections) in enumerate(runs.items(), 1):
        body += [f"<h2>{escape(run)}</h2>"] if run else []
        links = [f"<b>{escape(run)}:</b>"] if run else []
        for number, (title, markup) in enumerate(sections.items(), 1):
            links.append(f'<a href="#part-{run_number}-{number}">{escape(title)}</a>')
            body.append(f'<section id="part-{run_number}-{number}">\n{markup}\n</section>')
        menu.append(f"<p>{' '.join(links)}</p>")
    heading = "Exposure bias in grammatical error correction"
    lines = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<link rel="icon" href="data:,">\n<title>{heading}</title>\n<style>{STYLE}</style>',
        f"<h1>{heading}</h1>",
        *(f"<p>{escape(origin)}</p>" for origin in origins),
        f"<nav>{''.join(menu)}</nav>",
        *body,
        "</html>\n",
    ]
    return "\n".join(lines)
