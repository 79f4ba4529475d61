"""The training methods, one file each. A method turns a batch into a loss.

This list needs no torch, so that a run can be planned and checked at once.
"""

from typing import NamedTuple


class MethodEntry(NamedTuple):
    location: str  # module:class
    cost: float  # roughly, in CE updates; for estimates of time, and the order of jobs
    needs_candidates: bool = False
    needs_dev: bool = False
    needs_weights: bool = False  # RE-DP's, one for each candidate
    baselines: tuple[str, ...] = ()  # the keys of [baselines] that it reads


_HERE = "gec_eb_lib.methods."
_DECAY = ("decay", "decay_updates")
_BRIDGE = ("bridge_decay", "bridge_warmup", "bridge_similarity")
METHODS = {
    "ce": MethodEntry(_HERE + "ce:CrossEntropy", 1.0),
    "ss": MethodEntry(_HERE + "ss:ScheduledSampling", 1.2, baselines=_DECAY),
    "rn-word": MethodEntry(_HERE + "rn_word:WordNoise", 1.2, baselines=_DECAY),
    "rn-sent": MethodEntry(_HERE + "rn_sent:SentenceNoise", 1.3, baselines=(*_DECAY, "beam", "choice")),
    "ad-bridge": MethodEntry(_HERE + "ad_bridge:AdaptiveBridge", 1.2, baselines=_BRIDGE),
    "da": MethodEntry(_HERE + "da:DataAugmentation", 2.3, needs_candidates=True),
    "re-dp": MethodEntry(_HERE + "re_dp:DeltaWeighting", 3.5, needs_candidates=True, needs_weights=True),
    "dm": MethodEntry(_HERE + "dm:DataManipulation", 7.0, needs_candidates=True, needs_dev=True),
}
