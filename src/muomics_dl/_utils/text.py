"""Numbers in text."""

import math
import re


def format_p(p_value: float) -> str:
    """Write a p-value as a paper would, with its sign: ``"= 0.03"``, ``"= 2.1e-07"``."""
    if math.isnan(p_value):
        return "= n/a"
    if p_value < 1e-300:
        return "< 1e-300"
    return f"= {p_value:.1e}" if p_value < 0.001 else f"= {p_value:.2g}"


def natural_key(name: object) -> list[str | int]:
    """Sort key that puts "2" before "10"."""
    parts = re.split(r"([0-9]+)", str(name))
    return [int(part) if position % 2 else part for position, part in enumerate(parts)]
