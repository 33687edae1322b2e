"""Survival statistics on arrays and frames."""

from .cox import hazard_ratios
from .logrank import logrank
from .outcomes import read_outcomes

__all__ = ["hazard_ratios", "logrank", "read_outcomes"]
