"""One HTML file that says what was found in a cohort."""

from ._page import report

__all__ = ["report"]
