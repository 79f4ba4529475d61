"""What the guards of `correct` cost in score, and whether a number is lost with and without them.

    python -m benchmarks.guards RUN_FOLDER [CORPUS...]

Each sentence is decoded once. Its output is scored as the model wrote it, and as `correct` lets it through.
"""

import json
import re
import sys
from collections import Counter

from gec_eb_lib.corpora.catalogue import catalogue
from gec_eb_lib.corpora.loading import load_corpus
from gec_eb_lib.correcting import Corrector
from gec_eb_lib.scoring import score
from gec_eb_lib.text.tokenisation import retokenise, tokenise

CORPORA = ("bea.dev", "cweb-s.dev", "cweb-g.dev")
NUMBER = re.compile(r"\d+(?:[.,:]\d+)*")


class Remembering(Corrector):
    """Both readings get the same output for the same input."""

    def _decoded(self, sources):
        known = vars(self).setdefault("known", {})
        new = [source for source in dict.fromkeys(sources) if source not in known]
        known.update(zip(new, super()._decoded(new), strict=True))
        return [known[source] for source in sources]


def measure(corrector, name):
    spec = catalogue()[name]
    gold = load_corpus(spec)
    if name.startswith("cweb"):  # where there is nothing to correct, any change is harm
        gold = [example for example in gold if set(example.references) == {example.source}]
    sources = [example.source for example in gold]
    decoded = corrector._decoded([tokenise(source, corrector.style) for source in sources])
    readings = {
        "model": [
            retokenise(text, source, spec.tokenisation) for text, source in zip(decoded, sources, strict=True)
        ],
        "guarded": [line.text for line in corrector.corrections(sources)],
    }
    figures = {"sentences": len(gold)}
    for reading, outputs in readings.items():
        summary = score(spec.metric, outputs, gold).summary()
        lost = (
            Counter(NUMBER.findall(s)) - Counter(NUMBER.findall(o))
            for s, o in zip(sources, outputs, strict=True)
        )
        figures[reading] = {key: summary[key] for key in ("tp", "fp", "f")} | {
            "lost_numbers": sum(map(Counter.total, lost))
        }
    return figures


if __name__ == "__main__":
    corrector = Remembering(sys.argv[1], tokenised=True, split=False)
    for name in sys.argv[2:] or CORPORA:
        print(name, json.dumps(measure(corrector, name)), flush=True)
