"""The training methods, one file each. A method turns a batch into a loss.

This list needs no torch, so that a run can be planned and checked at once.
"""

from typing import NamedTuple


class MethodEntry(NamedTuple):
    location: str  # module:class
    cost: float  # roughly, in CE updates; only the estimate of the time left uses it
    needs_candidates: bool = False
    needs_dev: bool = False


METHODS = {
    "ce": MethodEntry("gec_eb_lib.methods.ce:CrossEntropy", 1.0),
    "da": MethodEntry("gec_eb_lib.methods.da:DataAugmentation", 2.3, needs_candidates=True),
    "dm": MethodEntry("gec_eb_lib.methods.dm:DataManipulation", 7.0, needs_candidates=True, needs_dev=True),
}
