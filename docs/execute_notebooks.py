"""Executes the notebooks in place, so that they can be read without being run.

    python docs/execute_notebooks.py [--all]

It takes those whose code has changed since, or all. Models are trained into ./runs and reused from there.
"""

import hashlib
import re
import sys
import tempfile
from pathlib import Path

import nbformat
import papermill

from gec_eb_lib.notebook.saving import drop_widgets

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
PUBLISHED = {"best_recipe": "best", "14_difftag_results": "difftag"}  # all others show replication
INJECTED = "injected-parameters"
# Papermill replaces this cell whenever it is given parameters, so a batch run trains as the defaults say.
CHOICE = """\
# Unless you have chosen otherwise above, show our published run. Delete this cell to train the demo.
if profile == "demo" and not (results or settings):
    results = "{}\""""


def digest(notebook):
    code = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    return hashlib.sha256(repr(code).encode()).hexdigest()[:16]


def is_in_step(notebook):
    return notebook.metadata.get("gec_eb", {}).get("executed") == digest(notebook)


def execute(path):
    notebook = nbformat.read(path, 4)
    cells = notebook.cells = [
        cell for cell in notebook.cells if INJECTED not in cell.metadata.get("tags", ())
    ]
    place = next(index for index, cell in enumerate(cells) if cell.id == "parameters")
    if 'results = ""' in cells[place].source:
        source = CHOICE.format(PUBLISHED.get(path.stem, "replication"))
        cells.insert(
            place + 1, nbformat.v4.new_code_cell(source, id="published", metadata={"tags": [INJECTED]})
        )
    with tempfile.TemporaryDirectory() as scratch:
        nbformat.write(notebook, copy := Path(scratch, path.name))
        done = papermill.execute_notebook(copy, Path(scratch, "done.ipynb"), cwd=ROOT, progress_bar=False)
    for cell, executed in zip(cells, done.cells, strict=True):
        if cell.cell_type == "code":
            cell.execution_count = executed.execution_count
            cell.outputs = [output for output in executed.outputs if is_kept(output)]
    drop_widgets({"type": "notebook", "content": notebook})
    notebook.metadata.gec_eb = {"executed": digest(notebook)}
    nbformat.write(notebook, path)


def is_kept(output):
    """Not what progress bars leave, nor warnings and estimates, which are about the machine."""
    if output.output_type == "stream":
        output.text = re.sub(r"Training what this run folder lacks.*\n", "", output.text)
        return output.name == "stdout"
    return any(output.data.values())


if __name__ == "__main__":
    for path in NOTEBOOKS:
        if "--all" in sys.argv or not is_in_step(nbformat.read(path, 4)):
            print(path.name, flush=True)
            execute(path)
