"""The playground as its user meets it: JupyterLab, Run All, and typing, in headless Chromium."""

import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import nbformat
import psutil
import pytest

from gec_eb_lib.runtime.files import shipped

PATIENCE_SECONDS = 600  # the smoke profile is trained on the way
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-gpu"]


@contextmanager
def jupyter_lab(folder):
    """The address of a server that has no settings of the user's, and asks nothing of the internet."""
    token, private = secrets.token_hex(), folder / ".jupyter"
    variables = {f"JUPYTER_{kind}_DIR": str(private / kind) for kind in ("CONFIG", "DATA", "RUNTIME")}
    options = (
        "--no-browser --allow-root --ip=127.0.0.1 --port=0 --LabApp.news_url=None"
        " --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate --LabApp.extension_manager=readonly"
    )
    server = psutil.Popen(
        [sys.executable, "-m", "jupyterlab", *options.split()],
        cwd=folder,
        env=os.environ | variables | {"JUPYTER_TOKEN": token, "GEC_EB_RUNS": str(folder / "runs")},
        stdin=subprocess.DEVNULL,
    )
    try:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (ports := [c.laddr.port for c in server.net_connections() if c.status == "LISTEN"]):
            assert server.poll() is None and time.monotonic() < deadline, "JupyterLab did not start"
            time.sleep(0.2)
        yield f"http://127.0.0.1:{ports[0]}/lab/tree/{{}}?token={token}"
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in (*server.children(recursive=True), server):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        server.wait()


def smoke_copy(name, folder):
    notebook = nbformat.read(shipped("notebooks", name), 4)
    parameters = next(cell for cell in notebook.cells if cell.id == "parameters")
    parameters.source = parameters.source.replace('"demo"', '"smoke"').replace("ce,da,dm", "ce,dm")
    nbformat.write(notebook, folder / name)


def run_all(page, address):
    page.set_default_timeout(PATIENCE_SECONDS * 1000)
    page.goto(address)
    page.get_by_text("| Idle").wait_for()
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.get_by_role("menuitem", name="Run All Cells", exact=True).click()


@pytest.fixture
def page():
    for package in ("jupyterlab", "ipywidgets"):
        pytest.importorskip(package)
    api = pytest.importorskip("playwright.sync_api", reason="needs playwright: pip install playwright")
    with api.sync_playwright() as playwright:
        found = next(filter(None, map(shutil.which, (*BROWSERS, playwright.chromium.executable_path))), None)
        if not found:
            pytest.skip("needs Chromium: put one on the PATH, or run `playwright install chromium`")
        browser = playwright.chromium.launch(executable_path=found, args=QUIET)
        # Tall, since JupyterLab draws only the cells in view.
        yield browser.new_page(viewport={"width": 1400, "height": 4200})
        browser.close()


@pytest.mark.slow
def test_run_all_then_type_a_sentence_and_choose_systems(page, tmp_path):
    smoke_copy("playground.ipynb", tmp_path)
    with jupyter_lab(tmp_path) as address:
        run_all(page, address.format("playground.ipynb"))
        failure = page.locator("[data-mime-type='application/vnd.jupyter.stderr']", has_text="Traceback")
        page.get_by_label("Error type").or_(failure).first.wait_for()
        assert not failure.count(), failure.inner_text()
        page.set_default_timeout(120_000)

        page.get_by_label("Sentence", exact=True).fill("Tom have $5 and <b>$6")
        page.keyboard.press("Enter")
        page.locator(".widget-html tr", has_text="Target").filter(has_not_text="library").first.wait_for()
        page.get_by_label("Target", exact=True).fill("Tom has $5 and <b>$6.")
        page.keyboard.press("Enter")
        page.get_by_text("Tom has $ 5 and < b > $ 6 .").wait_for()  # neither as HTML nor as mathematics
        page.get_by_label("Prefix").select_option("BS-5")
        page.get_by_text("DM after BS-5").wait_for()
        assert page.get_by_text("BS-5 input").is_visible()

        page.get_by_label("Compare").select_option("Base")
        page.get_by_text("Only Base:").first.wait_for()
        page.screenshot(path=tmp_path / "playground.png")
