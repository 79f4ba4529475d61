"""What every table and figure takes from the results and from the paper, and the names that it shows."""

from collections.abc import Iterable
from typing import Any

import tomli

from gec_eb_lib.errors import GecError
from gec_eb_lib.files import shipped
from gec_eb_lib.results import Results
from gec_eb_lib.scoring import Score

# In the order of the paper's Table 3.
SYSTEM_LABELS = {
    "base": "Base",
    "ce": "CE",
    "ss": "SS",
    "rn-word": "RN-Word",
    "rn-sent": "RN-Sent",
    "ad-bridge": "Ad-Bridge",
    "da": "DA",
    "re-dp": "DA + RE-DP",
    "dm": "DM",
}


class NothingToShow(GecError):
    """The results lack the part that a table or figure is drawn from."""


def paper() -> dict[str, Any]:
    return tomli.loads(shipped("data", "reported", "cao-2023.toml").read_text(encoding="utf-8"))


def provenance(results: Results) -> str:
    return f"Profile: {results.profile}. {results.notice}".strip()


def system_label(system: str) -> str:
    return SYSTEM_LABELS.get(system, system)


def in_order(systems: Iterable[str]) -> list[str]:
    """The paper's systems in its order, then the user's by name."""
    present = set(systems)
    return [system for system in SYSTEM_LABELS if system in present] + sorted(present - set(SYSTEM_LABELS))


def scores_by_system(results: Results, test_set: str) -> dict[str, list[Score]]:
    """One score for each seed."""
    keys = sorted(key for key in results.scores if key[0] == test_set)
    return {
        system: [results.scores[key] for key in keys if key[1] == system]
        for system in in_order(key[1] for key in keys)
    }


def measure_name(score: Score) -> str:
    return "GLEU" if score.metric == "gleu" else f"F{score.signature.beta:g}"
