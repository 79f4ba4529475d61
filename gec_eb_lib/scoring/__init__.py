"""M2, ERRANT, GLEU and GREEN as per-sentence statistics, and significance from them. No torch."""

from gec_eb_lib.scoring.named import Gold, load_test_set
from gec_eb_lib.scoring.ranking import Ranking, rank
from gec_eb_lib.scoring.scorer import score, score_systems
from gec_eb_lib.scoring.scores import Score, Signature
from gec_eb_lib.scoring.significance import Comparison, compare, interval

__all__ = [
    "Comparison",
    "Gold",
    "Ranking",
    "Score",
    "Signature",
    "compare",
    "interval",
    "load_test_set",
    "rank",
    "score",
    "score_systems",
]
