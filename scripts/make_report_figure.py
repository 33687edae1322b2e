"""Photograph the top of the demo's report. Run it from the repository's root; it needs Chromium."""

import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from muomics_dl.cli import main

OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]
PICTURE = "docs/figures/report.png"

with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
    main(["demo", "--out", folder, "--quiet"])
    browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
    page = browser.new_page(viewport={"width": 1240, "height": 810})
    page.goto(Path(folder, "report.html").as_uri())
    page.screenshot(path=PICTURE)
Image.open(PICTURE).convert("RGB").quantize(128).save(PICTURE, optimize=True)
