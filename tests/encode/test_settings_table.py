"""The manual's table of settings is the only list of them, so it must be whole and current."""

import re
from pathlib import Path

from muomics_dl._encode.settings import SETTINGS, network_settings


def test_the_manual_lists_every_setting_with_its_default():
    page = (Path(__file__).parents[2] / "docs" / "network-settings.md").read_text(encoding="utf-8")
    table = page.partition("## Settings")[2].partition("\n## ")[0]
    listed = []
    for names, *cells in re.findall(r"^\| (`.+?)\|(.*?)\|(.*?)\|", table, re.MULTILINE):
        names = re.findall(r"`(\w+)`", names)
        listed += names
        for model, cell in zip(("sda", "dbn"), cells, strict=True):
            values = [getattr(network_settings(model), name) for name in names]
            text = ", ".join(f"{x:g}" if isinstance(x, float) else str(x) for x in values)
            assert cell.strip() in ("", text), (model, names)
    assert sorted(listed) == sorted(SETTINGS)
