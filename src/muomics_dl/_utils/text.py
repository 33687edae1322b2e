"""Numbers in prose."""

import math


def format_p(p_value: float) -> str:
    """Write a p-value as a paper would, with its sign: ``"= 0.03"``, ``"= 2.1e-07"``."""
    if math.isnan(p_value):
        return "= n/a"
    if p_value < 1e-300:
        return "< 1e-300"
    return f"= {p_value:.1e}" if p_value < 0.001 else f"= {p_value:.2g}"
