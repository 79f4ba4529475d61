import subprocess
import sys
from pathlib import Path

import pytest

from gec_eb_lib.errors import GecError
from gec_eb_lib.profiles import load_profile
from gec_eb_lib.profiles.variants import method_entry

MINE = "from gec_eb_lib.methods.ce import CrossEntropy\n\nclass Mine(CrossEntropy):\n    pass\n"


@pytest.fixture
def profile_with(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)

    def load(text):
        (tmp_path / "p.toml").write_text(text)
        return load_profile(tmp_path / "p.toml")

    return load


def test_a_variant_overrides_only_the_keys_that_it_names(profile_with):
    profile = profile_with(
        '[finetune]\nwarmup = 7\ndropout = 0.3\n[systems.by-bleu]\nmethod = "rn-sent"\nlabel = "RN (BLEU)"\n'
        'baselines.choice = "bleu"\nfinetune.dropout = 0'
    )
    method, own = profile.for_system("by-bleu")
    assert (method, own.baselines.choice, own.finetune.dropout, own.finetune.warmup) == (
        "rn-sent",
        "bleu",
        0,
        7,
    )
    assert profile.for_system("rn-sent") == ("rn-sent", profile)
    assert [(system.name, system.label) for system in profile.systems] == [("by-bleu", "RN (BLEU)")]


def test_a_built_in_name_changes_that_method(profile_with):
    profile = profile_with("[systems.ss.finetune]\nepochs = 7")
    assert [profile.for_system(s)[1].finetune.epochs for s in ("ss", "ss-released", "ce")] == [7, 7, 1]


def test_the_released_preset_comes_before_or_after_a_systems_own_keys(profile_with):
    profile = profile_with('[systems.x]\nmethod = "da-released"\naugmentation.loss_scale = 2')
    (method, first), (_, last) = profile.for_system("x"), profile.for_system("x-released")
    assert (method, first.augmentation.alignment) == ("da", "plain")
    assert (first.augmentation.loss_scale, last.augmentation.loss_scale) == (2, 0.5)


def test_re_dp_with_random_noise_is_refused_before_any_training(profile_with):
    profile = profile_with("augmentation.random_noise = true")
    assert profile.for_system("da")[1].augmentation.random_noise
    with pytest.raises(GecError, match="cannot have `random_noise`"):
        profile.for_system("re-dp")


def test_a_class_says_what_it_needs(profile_with, tmp_path):
    profile = profile_with('[systems.x]\nmethod = "mine.py:Mine"\nneeds = ["dev"]')
    entry = method_entry(profile.system("x"))
    assert (entry.location, entry.needs_candidates, entry.needs_dev) == (
        f"{tmp_path}/mine.py:Mine",
        False,
        True,
    )
    with pytest.raises(GecError, match="x needs a dev set"):
        profile.for_system("x")


def test_a_file_is_found_beside_the_profile_that_names_it(profile_with, tmp_path):
    profile_with('[systems.x]\nmethod = "mine.py:Mine"')
    (child := tmp_path / "child").mkdir()
    (child / "c.toml").write_text('extends = "../p.toml"\n[systems.y]\nmethod = "mine.py:Mine"')
    found = [Path(system.method).resolve() for system in load_profile(child / "c.toml").systems]
    assert found == [(folder / "mine.py:Mine").resolve() for folder in (tmp_path, child)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("systems = 3", "a table of its own"),
        ('[systems]\nx = "da"', "a table of its own"),
        ("[systems.x]", "needs the key 'method'"),
        ("[systems.x]\nmethod = 3", "systems.x.method is 3"),
        ('[systems.x]\nmethod = "rn_sent"', "did you mean 'rn-sent'"),
        ('[systems.x]\nmethod = "mine.py"', "file.py:Class"),
        ('[systems.x]\nmethod = "da"\nfinetuning.epochs = 2', "did you mean 'finetune'"),
        ('[systems.x]\nmethod = "da"\nfinetune.epoch = 2', r"\[systems.x.finetune\].*did you mean 'epochs'"),
        ('[systems.x]\nmethod = "da"\nfinetune.dropout = 2', "systems.x.finetune.dropout is 2"),
        ('[systems.x]\nmethod = "da"\nfinetune = 2', "must be a table"),
        ('[systems.x]\nmethod = "da"\nfinetune.corpora = ["conll14"]', "corpora cannot be set"),
        ('[systems.x]\nmethod = "da"\nneeds = ["dev"]', "only for a class of your own"),
        ('[systems.x]\nmethod = "mine.py:Mine"\nneeds = ["candidate"]', "did you mean 'candidates'"),
        ('[systems.x]\nmethod = "mine.py:Min"', "unknown class 'Min'.*Mine"),
        ('[systems.x]\nmethod = "gone.py:Mine"', "gone.py: No such file"),
        ('[systems.x]\nmethod = "json.gone:Mine"', "no module 'json.gone'"),
        ('[systems."My system"]\nmethod = "da"', "put any text in `label`"),
        ('[systems.base]\nmethod = "da"', "choose another name"),
        ('[systems.x-ensemble]\nmethod = "da"', "choose another name"),
        ('[systems.ce]\nmethod = "da"', "needs another name"),
        ('[systems.xx]\nmethod = "da"', "did you mean 'xx'"),
    ],
)
def test_a_mistake_is_named(profile_with, text, message):
    with pytest.raises(GecError, match=message):
        profile_with(text).for_system("x")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"x = 1\nclass Mine(\n", "mine.py, line 2"),
        (b"", "no class 'Mine'"),
        (MINE.encode("utf-16"), "mine.py"),
    ],
)
def test_a_broken_file_is_named_before_any_work(profile_with, tmp_path, source, message):
    (tmp_path / "mine.py").write_bytes(source)
    with pytest.raises(GecError, match=message):
        profile_with('[systems.x]\nmethod = "mine.py:Mine"').for_system("x")


def test_planning_runs_none_of_the_users_code_and_needs_no_torch(profile_with, tmp_path):
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab" / "__init__.py").write_text("import torch")
    (tmp_path / "lab" / "mine.py").write_text(MINE)
    profile_with(
        'extends = "demo"\n[augmentation]\nalignment = "plain"\n'
        '[systems.x]\nmethod = "mine.py:Mine"\n[systems.y]\nmethod = "lab.mine:Mine"'
    )
    code = (
        "import sys; from gec_eb_lib import profiles; p = profiles.load_profile('p.toml');"
        "print([profiles.variants.method_entry(p.system(s)).cost for s in ('x', 'y', 'ce')],"
        " 'torch' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "[1.0, 1.0, 1.0] False\n", done.stderr
