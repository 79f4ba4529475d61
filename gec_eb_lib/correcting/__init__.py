"""A trained model at work on a writer's own text. Importing this loads no torch."""

from gec_eb_lib.correcting.correction import Change, Correction
from gec_eb_lib.correcting.corrector import Corrector, correct
from gec_eb_lib.correcting.exporting import export

__all__ = ["Change", "Correction", "Corrector", "correct", "export"]
