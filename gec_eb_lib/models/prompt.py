"""The text that a model reads around each source. It is no part of the source, and is never scored."""

import re
from dataclasses import asdict, dataclass
from pathlib import Path

from gec_eb_lib.errors import GecError
from gec_eb_lib.runtime.files import read_json, write_json

FORMAT = 1
FILE = "gec-eb-prompt.json"
SOURCE, TARGET = "{source}", "{target}"
# By how a hub name starts: correctors that were trained with a prefix, which only their cards mention.
KNOWN_PREFIXES = {
    "grammarly/coedit-": "Fix grammatical errors in this sentence:",
    "prithivida/grammar_error_correcter": "gec:",
    "Unbabel/gec-t5": "gec:",
    "vennify/t5-base-grammar-correction": "grammar:",
}


@dataclass(frozen=True)
class Prompt:
    prefix: str = ""  # right before the source
    # All the text, with SOURCE in it. What follows a TARGET ends a language model's answer.
    template: str = ""

    def __post_init__(self) -> None:
        if SOURCE in self.prefix:
            raise GecError(f"a prefix stands before the source; give text with {SOURCE} as the `template`")
        if self.template and self.template.partition(TARGET)[0].count(SOURCE) != 1:
            raise GecError(f"a template needs {SOURCE} once, before any {TARGET}; this is {self.template!r}")

    def __bool__(self) -> bool:
        return bool(self.prefix or self.template)

    def over(self, default: "Prompt") -> "Prompt":
        """A prefix goes inside the default's template, and a template replaces all of it."""
        return self if self.template else Prompt(self.prefix or default.prefix, default.template)

    def parts(self) -> tuple[str, str, str]:
        """Before the source, between it and the target, and after that."""
        read, _, closing = (self.template or SOURCE).partition(TARGET)
        before, _, between = read.partition(SOURCE)
        return before + self.prefix + " " * bool(self.prefix[-1:].strip()), between, closing

    def without_echo(self, output: str, source: str) -> str:
        """A model that was never trained on the prefix may repeat it, or its end, in any case and spacing."""
        words = self.prefix.split()
        for first in range(len(words) if self.prefix.rstrip().endswith(":") else bool(words)):
            echo = re.compile(r"\s*".join(["", *map(re.escape, "".join(words[first:]))]), re.IGNORECASE)
            if (found := echo.match(output)) and not echo.match(source):
                return output[found.end() :]
        return output

    def is_echoed(self, output: str, source: str) -> bool:
        """Whether the output opens with the prefix's first word, which the source has nowhere."""
        ours, made, written = (re.findall(r"\w+", text.lower()) for text in (self.prefix, output, source))
        return bool(ours) and made[:1] == ours[:1] and ours[0] not in written

    def save(self, folder: Path) -> None:
        if self:
            write_json(folder / FILE, FORMAT, asdict(self), indent=1)


def own_prompt(name: str | Path) -> Prompt:
    """The one that comes with a model's folder or hub name, if any does."""
    if (path := Path(name).expanduser() / FILE).is_file():
        stored = read_json(path, FORMAT)
        return Prompt(str(stored.get("prefix", "")), str(stored.get("template", "")))
    known = (text for start, text in KNOWN_PREFIXES.items() if str(name).lower().startswith(start.lower()))
    return Prompt(next(known, ""))
