"""How often Run All hangs in a real JupyterLab, with the ipykernel of this environment.

python -m benchmarks.run_all [TRIES]
"""

import shutil
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import nbformat
from playwright.sync_api import TimeoutError, sync_playwright

from tests.playground.test_browser import BROWSERS, QUIET, jupyter_lab, run_all

PATIENCE_SECONDS = 25  # the notebook takes about two
CELLS = [
    "import time\nimport ipywidgets\nfrom tqdm.auto import tqdm",
    *[
        "for _ in tqdm(range(3)):\n    time.sleep(0.01)\nipywidgets.HTML('step')",
        "total = sum(range(100))\ntotal",
    ]
    * 6,
    "print('all', 'cells', 'ran')",
]


def count_hangs(n_tries):
    n_hangs = 0
    with (
        tempfile.TemporaryDirectory() as folder,
        jupyter_lab(Path(folder)) as address,
        sync_playwright() as api,
    ):
        browser = api.chromium.launch(
            executable_path=next(filter(None, map(shutil.which, BROWSERS))), args=QUIET
        )
        for number in range(n_tries):
            notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
            notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
            nbformat.write(notebook, Path(folder, f"{number}.ipynb"))
            page = browser.new_page(viewport={"width": 1200, "height": 2600})
            run_all(page, address.format(f"lab/tree/{number}.ipynb") + "&reset")
            try:
                page.get_by_text("all cells ran").wait_for(timeout=1000 * PATIENCE_SECONDS)
            except TimeoutError:
                n_hangs += 1
            page.close()
    return n_hangs


if __name__ == "__main__":
    n_tries = int(sys.argv[1]) if sys.argv[1:] else 50
    print(f"ipykernel {version('ipykernel')}: {count_hangs(n_tries)} hangs in {n_tries} tries")
