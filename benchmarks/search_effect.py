"""What the best-only search does to F0.5 on the tuning sets, against standard beam search.

python -m benchmarks.search_effect MODEL_FOLDER
"""

import sys

from gec_eb_lib import scoring
from gec_eb_lib.experiment import Experiment
from gec_eb_lib.models.backends.opening import open_any
from gec_eb_lib.search.decoders import RIVALS_MARGIN
from gec_eb_lib.search.decoding import decode


def main(folder: str) -> None:
    experiment = Experiment("study-replication")
    model, profile = open_any(folder, experiment.hardware), experiment.profile
    for name in (*profile.tests, profile.dev):
        examples, spec = experiment.corpus(name), profile.spec(name)
        sources = [example.source for example in examples]
        best_only, standard = (
            [row[0][0] for row in decode(model, sources, profile.beam, is_fast, name, RIVALS_MARGIN)]
            for is_fast in (True, False)
        )
        scores = [
            scoring.score(spec.metric, outputs, examples, tokenisation=spec.tokenisation)
            for outputs in (best_only, standard)
        ]
        found = scoring.compare(scores[:1], scores[1:])
        same = sum(map(str.__eq__, best_only, standard)) / len(sources)
        print(
            f"{name}: best-only {100 * scores[0].value:.2f}, standard {100 * scores[1].value:.2f}, "
            f"difference {100 * found.difference:+.2f} [{100 * found.interval[0]:+.2f}, "
            f"{100 * found.interval[1]:+.2f}], the same output for {same:.1%} of {len(sources)} sentences",
            flush=True,
        )


if __name__ == "__main__":
    main(sys.argv[1])
