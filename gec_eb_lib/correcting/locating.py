"""From what a user calls a model to a trained system. It needs neither the profile nor the corpora."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.results.model_index import IndexedSystem, read_index
from gec_eb_lib.results.results import results_in
from gec_eb_lib.runtime.files import read_json
from gec_eb_lib.runtime.parameters import parse_seeds
from gec_eb_lib.systems import BASE, CAO, SHARED_SEED, VOTE, base_seed_of, system_named

if TYPE_CHECKING:
    from gec_eb_lib.runtime.hardware import Hardware
    from gec_eb_lib.search.decoders import Decoder

FORMAT = 1
CARD = "gec-eb.json"  # in an exported folder: what the weights do not say
PREFERRED = ("dm", "da", "ce")


@dataclass(frozen=True)
class Located:
    indexed: IndexedSystem  # with whole paths, or a hub name, as its folders
    description: str = ""  # of the choice that was made in a run folder

    @property
    def name(self) -> str:
        return self.indexed.folders[0]

    def open(self, hardware: "Hardware | None" = None) -> "Decoder":
        from gec_eb_lib.experiment.builder import builder_class
        from gec_eb_lib.runtime.hardware import choose_hardware

        own = self.indexed
        options = own.options | {"tokenisation": own.tokenisation}
        return builder_class(own.system).decoder(
            list(map(Path, own.folders)), options, hardware or choose_hardware()
        )


def locate(names: Sequence[str | Path], method: str = "", seeds: object = "") -> list[Located]:
    """A run folder gives one system for each seed asked for, and any other name gives one."""
    method = method.strip().lower()
    if not names or not all(map(str, names)):
        raise GecError("name a model: a run folder, a model's folder or a hub name")
    found, has_run = [], False
    for name in names:
        path = Path(name).expanduser()
        if (path / "cache").is_dir():
            found += _from_run(path, method, parse_seeds(seeds))
            has_run = True
        elif results_in(path):
            raise GecError(f"{path} holds results but no weights; name a run folder that has its `cache`")
        elif path.exists():
            found.append(_from_folder(path))
        elif path.is_absolute() or str(name).startswith(".") or (path.parent.name and path.parent.is_dir()):
            raise GecError(f"{path}: no such folder")
        else:
            found.append(_plain_model(str(name)))
    if (method not in ("", VOTE) or parse_seeds(seeds)) and not has_run:
        raise GecError(f"a method and a seed choose among a run folder's models, and {names[0]} is none")
    if method == VOTE and not (has_run or found[1:]):
        raise GecError(f"{names[0]} cannot vote alone; name another model, or a run folder with partners")
    return found


def combined(found: Sequence[Located], by_vote: bool, tokenisation: str) -> "Decoder":
    """Several are an ensemble, unless they vote."""
    from gec_eb_lib.search.decoders import ModelDecoder, VotingDecoder

    decoders = [each.open() for each in found]
    if len(decoders) == 1:
        return decoders[0]
    if by_vote:
        return VotingDecoder(decoders, tokenisation)
    if not all(isinstance(decoder, ModelDecoder) for decoder in decoders):
        raise GecError("only models that write plain sentences make an ensemble; others can only vote")
    return ModelDecoder([model for decoder in decoders for model in decoder.models])


def _from_run(run: Path, method: str, seeds: Sequence[int]) -> list[Located]:
    if not (held := read_index(run)):
        raise GecError(f"{run} holds no trained model yet; `gec-eb reproduce` makes them")
    # What the present data and settings have made comes first.
    ranked = sorted(held.values(), key=lambda each: (not each.is_current, *_preference(each), each.seed))
    seeds_of = {
        each.system.name: sorted(s for name, s in held if name == each.system.name) for each in held.values()
    }
    listing = ", ".join(
        f"{name} (seed {','.join(map(str, own))})" if held[name, own[0]].system.has_seeds else name
        for name, own in sorted(seeds_of.items())
    )
    if not (chosen := [each for each in ranked if method in ("", each.system.name)]):
        raise GecError(f"{run} has no {method} model. It holds {listing}")
    system, found = chosen[0].system, []
    if not system.has_seeds:  # but where each seed has its own base model, there are several of those
        seeds = [
            base_seed_of(seed)
            for seed in seeds
            if system.has_base and (system.name, base_seed_of(seed)) in held
        ]
    for seed in seeds or [chosen[0].seed]:
        if (system.name, seed) not in held:
            raise GecError(f"{run} has no {system.name} model with seed {seed}. It holds {listing}")
        called = f"{system.name}, seed {seed}," if system.has_seeds else system.name
        if not held[system.name, seed].is_current:
            message = f"{called} in {run} was trained on data or settings that have since changed"
            warnings.warn(message, GecWarning, stacklevel=3)
        found.append(
            Located(_inside(run, held[system.name, seed]), f"{called} from {run}, which holds {listing}")
        )
    return found


def _preference(indexed: IndexedSystem) -> tuple[object, ...]:
    system = indexed.system
    order = (*PREFERRED, system.plain_name).index(system.plain_name)
    return system.paper != CAO, order, not system.has_seeds, system.plain_name != BASE, system.name


def _inside(run: Path, indexed: IndexedSystem) -> IndexedSystem:
    return replace(indexed, folders=tuple(str(run / "cache" / name) for name in indexed.folders))


def _from_folder(path: Path) -> Located:
    """An export, a folder of some run's cache, or anyone's model."""
    if (path / CARD).is_file():
        return _plain_model(str(path), **read_json(path / CARD, FORMAT))
    if not (path / "manifest.json").is_file():
        return _plain_model(str(path))
    run = path.resolve().parents[1]
    held = [each for each in read_index(run).values() if not each.system.member or each.system.has_seeds]
    if own := [
        each for each in held if each.folders[0] == path.resolve().name and each.system.kind != "vote"
    ]:
        return Located(_inside(run, own[0]))
    if "targets" in str(read_json(path / "manifest.json", FORMAT)["settings"].get("data")):
        raise GecError(
            f"{path} writes diff tags, and is not one of its run's finished systems; name the run folder"
        )
    text = {"tokenisation": held[0].tokenisation, "language": held[0].language} if held else {}
    return _plain_model(str(path), **text)


def _plain_model(name: str, tokenisation: str = "spacy", language: str = "en") -> Located:
    return Located(IndexedSystem(system_named(BASE), SHARED_SEED, (name,), tokenisation, language))
