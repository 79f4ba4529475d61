"""Stages, run folders, and what is cached under which key. Notebooks use `Experiment` alone."""

from gec_eb_lib.experiment.experiment import Experiment

__all__ = ["Experiment"]
