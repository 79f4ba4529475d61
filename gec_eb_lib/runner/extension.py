"""What the runner loads into its kernel."""

import gc
import warnings
from typing import Any

from gec_eb_lib.errors import GecWarning
from gec_eb_lib.runtime.progress import relay


def load_ipython_extension(shell: Any) -> None:
    """A notebook's warnings also reach the terminal."""
    show_in_notebook = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], filename: str, *rest: Any, **more: Any) -> None:
        # What other packages warn of among themselves stays in the saved notebook.
        if issubclass(category, GecWarning) or "site-packages" not in filename:
            relay(warning=str(message))
        show_in_notebook(message, category, filename, *rest, **more)

    warnings.showwarning = show


def forget(shell: Any) -> None:
    """The next notebook inherits no variable from the last, and shows its warnings again."""
    shell.reset(new_session=False)
    gc.collect()
    gc.freeze()  # what is left belongs to libraries, and looking through it again would take half a second
    warnings.simplefilter("default", GecWarning)
