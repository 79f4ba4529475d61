"""Every table and figure that some results allow, in one folder, and one web page of them all."""

import re
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import starmap
from pathlib import Path

from gec_eb_lib.errors import GecWarning, NothingToShow, NotNeeded
from gec_eb_lib.report.choice import Labels, Names, choose, fits
from gec_eb_lib.report.ensembles import ensembled_systems
from gec_eb_lib.report.exhibits import FIGURES, MACROS, OF_THE_WHOLE_RUN, Exhibit, exhibits_for, report_files
from gec_eb_lib.report.extras.side_by_side import side_by_side
from gec_eb_lib.report.figure import CURVE, figure_files
from gec_eb_lib.report.latex_macros import macros
from gec_eb_lib.report.render.markup import tag
from gec_eb_lib.report.render.web_page import figure_html, folded, web_page
from gec_eb_lib.report.selection import provenance
from gec_eb_lib.report.summary import finding, key_to_names
from gec_eb_lib.report.table import Table
from gec_eb_lib.results import Results
from gec_eb_lib.runtime.ownership import remove_ours, write_files
from gec_eb_lib.runtime.progress import progress

PAGE = "report.html"
HEADING = "Exposure bias in grammatical error correction"
# The page opens with those of these that it has, up to two. The rest fold away.
LEADING = ("table3", "claims", "difftag_systems")


def write_report(
    results: Results | Mapping[str, Results],
    folder: Path | str,
    beside: Results | Sequence[Results] | None = None,
    force: bool = False,
    *,
    systems: Names = None,
    tests: Names = None,
    labels: Labels = None,
    style: str = "paper",
    bare: bool = False,
) -> list[Path]:
    """Returns the files written, and warns of each part that the results do not allow.

    Several results, by name, are set side by side, and each gets a folder for its own parts. Results
    `beside` them, such as the other paper's, add the parts that those before lack, in the same folder. The
    author's choice applies to those of them that it fits.
    """
    folder, others = Path(folder), [beside] if isinstance(beside, Results) else list(beside or ())
    report, choice = _Report(style, bare), (systems, tests, labels)
    extra = [(other, choose(other, *choice) if fits(other, *choice) else other) for other in others]
    if isinstance(results, Results):
        body = report.add([(results, choose(results, *choice)), *extra], folder)
    else:
        chosen = {name: choose(run, *choice) for name, run in results.items()}
        table = side_by_side(chosen)
        report.files |= table.files(folder, style, bare)
        body = [table._repr_html_()]
        for number, (name, run) in enumerate(results.items(), 1):
            own = folder / re.sub(r"\W+", "-", f"{number} {name}")[:60]
            body += [tag("h2", name), *report.add([(run, chosen[name])], own, f" of {name}")]
        body += report.add(extra, folder) if extra else []
    report.files[folder / PAGE] = web_page(HEADING, body).encode()
    written = write_files(report.files, force)
    # What earlier results left there would pass for these.
    places = {path.parent for path in written}
    remove_ours(path for place in places for path in report_files(place) if path not in report.files)
    return written


@dataclass
class _Report:
    style: str
    bare: bool
    files: dict[Path, bytes] = field(default_factory=dict)

    def add(self, sources: Sequence[tuple[Results, Results]], folder: Path, whose: str = "") -> list[str]:
        """Each source is a whole run, and the author's choice of it. Returns the page's markup."""
        sections, skipped = {}, dict[str, str]()
        names = dict.fromkeys(name for whole, _ in sources for name in exhibits_for(whole))
        for name in progress(names, label=f"Tables and figures{whose}"):
            try:
                exhibit = self._first_drawn(name, sources)
                sections[name] = exhibit.caption.title, self._markup(name, exhibit, folder)
            except NotNeeded:
                continue
            except NothingToShow as reason:
                # One reason speaks for an exhibit and those that go with it.
                if not any(name.startswith(f"{earlier}_") for earlier in skipped):
                    warnings.warn(f"skipped {name}{whose}. {reason}", GecWarning, stacklevel=3)
                    skipped[name] = str(reason).rstrip(".")
        first = sources[0][1]
        with suppress(NothingToShow):
            self.files[folder / MACROS] = macros(first).encode()
        key = "".join(tag("dt", label) + tag("dd", meaning) for label, meaning in key_to_names(first).items())
        body = [
            tag("p", " ".join(finding(first)), ' class="finding"'),
            tag("p", provenance(first), ' class="origin"'),
            f"<dl>{key}</dl>",
        ]
        body += [sections.pop(name)[1] for name in [name for name in LEADING if name in sections][:2]]
        body += [tag("h3", "More tables and figures"), *starmap(folded, sections.values())]
        reasons = "".join(tag("p", f"{name}: {reason}.") for name, reason in skipped.items())
        return body + [folded("Not drawn", reasons)] * bool(skipped)

    def _first_drawn(self, name: str, sources: Sequence[tuple[Results, Results]]) -> Exhibit:
        reasons, look = [], {"style": self.style} if name in FIGURES else {}
        sources = [source for source in sources if name in exhibits_for(source[0])]
        if sources[0][1].left_out:  # a whole run must not stand in for what the author has left out
            sources = [source for source in sources if source[1].left_out]
        if name == "table2":  # any run of DM allows it, but it is there for the ensemble
            sources.sort(key=lambda source: not ensembled_systems(source[1]))
        for whole, chosen in sources:
            try:
                return exhibits_for(whole)[name](whole if name in OF_THE_WHOLE_RUN else chosen, **look)
            except NothingToShow as reason:
                reasons.append(reason)
        raise reasons[0]

    def _markup(self, name: str, exhibit: Exhibit, folder: Path) -> str:
        if isinstance(exhibit, Table):
            self.files |= exhibit.files(folder, self.style, self.bare)
            return exhibit._repr_html_()
        stem = name.removesuffix(CURVE)  # the pictures of a table's curve go by the table's name
        self.files |= figure_files(exhibit, folder, stem)
        svg = self.files[folder / f"{stem}.svg"]
        return figure_html(svg, exhibit.caption, exhibit.description, exhibit.get_figwidth())
