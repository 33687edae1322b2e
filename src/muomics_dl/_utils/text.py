"""Numbers in text."""

import math
import re


def format_p(p_value: float, n_permutations: int | None = None) -> str:
    """Write a p-value as a paper would, with its sign: ``"= 0.03"``, ``"= 2.1e-07"``.

    One that no permutation reached is only a bound: ``"< 1e-4"`` for 9,999 of them.
    """
    if math.isnan(p_value):
        return "= n/a"
    if n_permutations and math.isclose(p_value, 1 / (n_permutations + 1)):
        digits, exponent = f"{p_value:.1e}".split("e")
        bound = f"{digits.removesuffix('.0')}e{int(exponent)}"
        return f"< {bound}" if p_value < 0.001 else f"< {p_value:.2g}"
    if p_value < 1e-300:
        return "< 1e-300"
    return f"= {p_value:.1e}" if p_value < 0.001 else f"= {p_value:.2g}"


def format_ratio(ratio: float, lower: float, upper: float) -> str:
    """Write a ratio with its interval."""
    if not math.isfinite(ratio):
        return "no estimate"
    texts = [f"{x:.2f}" if 0.01 <= x < 10 else f"{x:.3g}" for x in (ratio, lower, upper)]
    return "{} ({}\N{EN DASH}{})".format(*texts)


def natural_key(name: object) -> list[str | int]:
    """Sort key that puts "2" before "10"."""
    parts = re.split(r"([0-9]+)", str(name))
    return [int(part) if position % 2 else part for position, part in enumerate(parts)]
