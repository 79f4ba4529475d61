"""How often the baselines leave the gold input. Each schedule is stretched over the run's own length."""

import math

from gec_eb_lib.settings import Baselines

BRIDGE_EPOCHS = 7  # as many as the paper gives RN-Sent


def decay(options: Baselines, progress: float) -> float:
    """1 - p of SS, RN-Word and RN-Sent (Table 8). `progress` is the share of the updates that are done."""
    return _inverse_sigmoid(options.decay_updates * progress, options.decay)


def bridge(options: Baselines, progress: float) -> float:
    """Ad-Bridge's alpha."""
    return _inverse_sigmoid(BRIDGE_EPOCHS * progress - options.bridge_warmup, options.bridge_decay)


def _inverse_sigmoid(i: float, k: float) -> float:
    """1 - k / (k + e^(i / k)), written so that a large i does not overflow."""
    return 1 / (1 + k * math.exp(-i / k))
