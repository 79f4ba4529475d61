"""A table as people read it: panels of ready-made cells, with a caption."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

Column = tuple[str, str]  # a group's name, which may be empty, and a name within the group


@dataclass(frozen=True)
class Panel:
    heading: str
    corner: str  # what the rows are
    cells: dict[str, dict[Column, str]] = field(default_factory=dict)  # by the row's label
    bold: set[tuple[str, Column]] = field(default_factory=set)
    ruled: set[str] = field(default_factory=set)  # rows that begin a block

    def put(self, row: str, group: str, values: dict[str, str]) -> None:
        self.cells.setdefault(row, {}).update({(group, name): text for name, text in values.items()})

    def bold_best(self, column: Column, without: Collection[str] = ()) -> None:
        """By the numbers as they are printed, so that cells that look equal are set alike."""
        texts = {label: re.match(r"[\d.]+", row.get(column, "")) for label, row in self.cells.items()}
        values = {label: float(found[0]) for label, found in texts.items() if found and label not in without}
        if len(set(values.values())) > 1:
            self.bold.update((label, column) for label in values if values[label] == max(values.values()))

    @property
    def groups(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for group, name in dict.fromkeys(column for row in self.cells.values() for column in row):
            groups.setdefault(group, []).append(name)
        return groups

    @property
    def columns(self) -> list[Column]:
        return [(group, name) for group, names in self.groups.items() for name in names]

    def grid(self, escape: Callable[[str], str] = str, bold: str = "{}") -> list[list[str]]:
        """The row of column names, then the body. `bold` is a format for a bold cell's text."""
        columns = self.columns

        def cell(label: str, column: Column) -> str:
            text = escape(one_line(self.cells[label].get(column, "–")))
            return bold.format(text) if (label, column) in self.bold else text

        header = [escape(one_line(name)) for name in (self.corner, *(name for _, name in columns))]
        return [header, *([escape(one_line(row)), *(cell(row, c) for c in columns)] for row in self.cells)]

    def alignments(self) -> str:
        """An "l" or "r" for each column of the grid. Words, and numbers with marks, line up on the left."""
        _, *columns = zip(*self.grid()[1:], strict=True)
        return "l" + "".join("l" if re.search(r"[±*†]|[^\W\d]", "".join(cells)) else "r" for cells in columns)

    def only(self, groups: Collection[str]) -> "Panel":
        kept = {
            label: {column: text for column, text in row.items() if column[0] in groups}
            for label, row in self.cells.items()
        }
        return replace(self, cells={label: row for label, row in kept.items() if row})

    def split(self, fits: Callable[["Panel"], bool]) -> list["Panel"]:
        """Between its groups of columns, into as few parts as fit."""
        parts: list[list[str]] = [[]]
        for group in self.groups:
            if parts[-1] and not fits(self.only([*parts[-1], group])):
                parts.append([])
            parts[-1].append(group)
        return [self.only(groups) for groups in parts]


@dataclass(frozen=True)
class Caption:
    title: str  # such as "Table 3. Scores on the test sets"
    provenance: str = ""  # the run and its notice
    notes: Sequence[str] = ()  # what a reader needs in order not to be misled
    details: Sequence[str] = ()  # longer explanations, which a paper would give in its text

    @property
    def unnumbered(self) -> str:
        """The title for a document that numbers its exhibits itself."""
        return re.sub(r"^(Table|Figure) \d+\. ", "", self.title)

    @property
    def text(self) -> str:
        """What follows the title."""
        return one_line(" ".join([*self.notes, self.provenance]))


def one_line(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())
