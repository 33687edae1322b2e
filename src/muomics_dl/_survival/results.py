"""What a survival analysis gathers as it goes."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from .._utils.arrays import Array


@dataclass
class SurvivalResults:
    """Rows of the table of tests, and the other tables by name."""

    tests: list[dict[str, Any]] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    def add_test(
        self,
        test: str,
        event: Array,
        statistic: float = np.nan,
        df: int = 0,
        p_value: float = np.nan,
        note: str = "",
    ) -> None:
        """Record a test of the patients whose events are given. One that failed has only a note."""
        self.tests.append(
            {
                "test": test,
                "statistic": statistic,
                "df": df,
                "p_value": p_value,
                "n_patients": len(event),
                "n_events": int(event.sum()),
                "note": note,
            }
        )
