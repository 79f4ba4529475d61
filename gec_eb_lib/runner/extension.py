"""Loaded into the runner's kernels, so that a notebook's warnings also reach the terminal."""

import warnings
from typing import Any

from gec_eb_lib.errors import GecWarning
from gec_eb_lib.runtime.progress import relay


def load_ipython_extension(shell: Any) -> None:
    show_in_notebook = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], filename: str, *rest: Any, **more: Any) -> None:
        # What other packages warn of among themselves stays in the saved notebook.
        if issubclass(category, GecWarning) or "site-packages" not in filename:
            relay(warning=str(message))
        show_in_notebook(message, category, filename, *rest, **more)

    warnings.showwarning = show
