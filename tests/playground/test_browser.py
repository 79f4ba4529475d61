"""The playground as its user meets it: JupyterLab, Run All, and typing, in headless Chromium."""

import os
import re
import secrets
import shlex
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import nbformat
import psutil
import pytest

from gec_eb_lib.runtime.files import shipped

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
PATIENCE_SECONDS = 600  # the smoke profile is trained on the way
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-gpu"]


def copy_unless_there(source, copy):
    return Path(copy).exists() or shutil.copy(source, copy)


@contextmanager
def jupyter_lab(folder):
    """The address of `./run lab` in a copy of the checkout, without the user's settings or the internet."""
    for name in ("notebooks", "docs", "data/jupyterlab"):
        shutil.copytree(ROOT / name, folder / name, dirs_exist_ok=True, copy_function=copy_unless_there)
    launched = re.search(r"run_module jupyterlab (.*?) \"\$@\"", (ROOT / "run").read_text(), re.DOTALL)[1]
    token, private = secrets.token_hex(), folder / ".jupyter"
    variables = {f"JUPYTER_{kind}_DIR": str(private / kind) for kind in ("CONFIG", "DATA", "RUNTIME")}
    variables |= {"JUPYTER_TOKEN": token, "GEC_EB_RUNS": str(folder / "runs"), "GEC_EB_START": str(folder)}
    options = (
        "--no-browser --allow-root --ip=127.0.0.1 --port=0 --LabApp.news_url=None"
        " "
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate --LabApp.extension_manager=readonly "
    ) + launched.replace("\\\n", "").replace("$root", str(folder))
    command = [sys.executable, "-m", "jupyterlab", *shlex.split(options)]
    server = psutil.Popen(command, cwd=folder, env=os.environ | variables, stdin=subprocess.DEVNULL)
    try:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (ports := [c.laddr.port for c in server.net_connections() if c.status == "LISTEN"]):
            assert server.poll() is None and time.monotonic() < deadline, "JupyterLab did not start"
            time.sleep(0.2)
        yield f"http://127.0.0.1:{ports[0]}/{{}}?token={token}"
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in (*server.children(recursive=True), server):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        server.wait()


def edited(name, folder, *changes):
    """A copy with no outputs, and with its parameters changed as a user would. Returns its address."""
    notebook = nbformat.read(shipped("notebooks", name), 4)
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        cell.outputs = []
        for before, after in changes if cell.id == "parameters" else ():
            cell.source = cell.source.replace(before, after)
    (folder / "notebooks").mkdir(exist_ok=True)
    nbformat.write(notebook, folder / "notebooks" / name)
    return f"lab/tree/notebooks/{name}"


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
        yield browser.new_page(viewport={"width": 1280, "height": 4200})
        browser.close()


def test_the_playground_under_a_profile_named_as_in_the_readme(page, tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work/mine.toml").write_text('extends = "smoke"')
    name = edited("playground.ipynb", tmp_path, ('"demo"', '"work/mine.toml"'), ("ce,da,dm", "ce,dm"))
    with jupyter_lab(tmp_path) as address:
        run_all(page, address.format(name))
        failure = page.locator("[data-mime-type='application/vnd.jupyter.stderr']", has_text="Error")
        page.get_by_label("Error type").or_(failure).first.wait_for()
        assert not failure.count(), failure.inner_text()
        page.set_default_timeout(120_000)
        sentence, target = (page.get_by_label(label, exact=True) for label in ("Sentence", "Target"))

        sentence.fill("Tom have $5 and <b>$6")
        page.keyboard.press("Enter")
        target.press_sequentially("Tom has $5 and <b>$6.", delay=60)  # while the kernel works
        page.keyboard.press("Enter")
        page.get_by_text("Tom has $ 5 and < b > $ 6 .").wait_for()  # neither as HTML nor as mathematics
        page.get_by_label("Prefix").select_option("BS-5")
        page.get_by_text("DM after BS-5").wait_for()

        sentence.fill("He go to school every days. She do not likes apples" + " and pears" * 15 + ".")
        page.keyboard.press("Enter")
        page.get_by_text("2 sentences and the target 1").wait_for()
        assert target.input_value() == "Tom has $5 and <b>$6."
        target.fill("")
        page.keyboard.press("Enter")
        page.get_by_text("DM after BS-5").nth(1).wait_for()  # a table for each sentence
        boxes = [cell.bounding_box() for cell in page.locator(".widget-html td[style*=normal]").all()]
        assert boxes and all(box["x"] + box["width"] < 1280 for box in boxes)

        page.get_by_label("Compare").select_option("Base")
        page.get_by_text("Only Base:").first.wait_for()
        page.screenshot(path=tmp_path / "playground.png")
        with page.expect_response(
            lambda response: response.request.method == "PUT" and ".ipynb" in response.url
        ):
            page.keyboard.press("Control+s")
    saved = (tmp_path / "notebooks/playground.ipynb").read_text("utf-8")
    assert "A saved view" in saved and "widget-view" not in saved


def test_a_mistyped_parameter_gives_one_line(page, tmp_path):
    name = edited("02_base_training.ipynb", tmp_path, ("profile =", "profle ="))
    with jupyter_lab(tmp_path) as address:
        run_all(page, address.format(name))
        error = page.locator("[data-mime-type='application/vnd.jupyter.stderr']").first
        assert error.inner_text().strip() == "GecError: unknown parameter 'profle'; did you mean 'profile'?"


def test_it_opens_on_the_start_notebook_whose_links_lead_to_the_manual(page, tmp_path):
    edited("00_start.ipynb", tmp_path)
    with jupyter_lab(tmp_path) as address:
        run_all(page, address.format(""))
        page.locator(".jp-OutputArea img").nth(1).wait_for()
        assert page.get_by_role("heading", name="Table 3. Scores on the test sets").is_visible()
        page.screenshot(path=tmp_path / "start.png")
        page.get_by_role("link", name="the replication", exact=True).click()
        page.get_by_role("heading", name="What this does not show").wait_for(timeout=60_000)
