"""Sphinx settings."""

import shutil
from pathlib import Path

import muomics_dl

project = "muomics_dl"
author = "The muomics_dl developers"
copyright = f"2027, {author}"
release = muomics_dl.__version__

extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
exclude_patterns = ["_build"]
html_theme = "sphinx_book_theme"
html_title = project

default_role = "literal"
autodoc_typehints = "none"
autodoc_default_options = {"members": True}
napoleon_use_ivar = True
napoleon_use_rtype = False
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
nb_execution_mode = "force"
nb_execution_in_temp = True
nb_execution_raise_on_error = True
nb_execution_timeout = 300
nb_output_stderr = "remove"

# Sphinx reads only below this folder.
_here = Path(__file__).parent
shutil.copytree(_here.parent / "tutorials", _here / "tutorials", dirs_exist_ok=True)
