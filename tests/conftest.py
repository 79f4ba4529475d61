import os
from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the slow checks")


def pytest_configure(config):
    if n_workers := getattr(config, "workerinput", {}).get("workercount"):
        # Or each worker's torch would take every core, and they would wait for each other.
        os.environ.setdefault("OMP_NUM_THREADS", str(max(1, (os.cpu_count() or 1) // n_workers)))


def pytest_collection_modifyitems(config, items):
    items.sort(key=lambda item: item.path.name != "test_notebooks.py")  # the longest file starts first
    if not config.getoption("--all"):
        for item in items:
            if "slow" in item.keywords:
                item.add_marker(pytest.mark.skip(reason="slow: run `./run test --all`"))


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GEC_EB_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("GEC_EB_RUNS", raising=False)  # or a test would write among the user's own runs
        yield


@pytest.fixture(scope="session")
def corpora_dir():
    folder = os.environ.get("GEC_EB_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the real corpora: set GEC_EB_DATA")
    return Path(folder).resolve()
