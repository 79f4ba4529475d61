"""M2, ERRANT and GLEU as per-sentence statistics, and significance from them. No torch."""

from gec_eb_lib.scoring.scorer import score
from gec_eb_lib.scoring.scores import Score, Signature
from gec_eb_lib.scoring.significance import Comparison, compare, interval

__all__ = ["Comparison", "Score", "Signature", "compare", "interval", "score"]
