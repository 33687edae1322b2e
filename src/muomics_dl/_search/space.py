"""Which settings a search tries, and which of them it chooses."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

import pandas as pd
from scipy import stats
from sklearn.model_selection import ParameterGrid, ParameterSampler

from .._nn.settings import ModelName
from .._presets import Distribution, apply_preset
from .._utils.errors import check_choice, check_count, examples
from .._utils.seeds import stream
from .scoring import Score

Space: TypeAlias = Mapping[str, Any] | Sequence[Mapping[str, Any]]
Selection: TypeAlias = Literal["best", "gu2019"]

MOST_SETTINGS = 100_000

_DEFAULTS = {
    "model": "sda",
    "n_random": 20,
    "n_folds": 3,
    "score": "masked_error",
    "select": "best",
}

_DEFAULT_GRIDS = {
    "sda": {"n_axes": [20, 40], "ridge": [2, 8, 32]},
    "dbn": {"corruption": [0.1, 0.4], "learning_rate": [0.001, 0.003, 0.01]},
}

_SHORTLIST = 10


@dataclass(frozen=True)
class SearchSettings:
    """How a search is run; ``tl.search`` explains each setting."""

    model: ModelName
    n_random: int
    n_folds: int
    folds_used: int
    score: Score
    select: Selection

    def __post_init__(self) -> None:
        for name, choices in (("model", ModelName), ("score", Score), ("select", Selection)):
            check_choice(name, getattr(self, name), get_args(choices))
        for name, least in (("n_random", 0), ("n_folds", 2), ("folds_used", 1)):
            check_count(name, getattr(self, name), least)
        if self.folds_used > self.n_folds:
            raise ValueError(f"folds_used={self.folds_used} is more than n_folds={self.n_folds}.")


def search_settings(preset: str | None, **given: Any) -> SearchSettings:
    """Merge the defaults, a preset and the arguments that are not None."""
    merged = apply_preset(preset, "search", _DEFAULTS, **given)
    if merged.get("folds_used") is None:
        merged["folds_used"] = merged["n_folds"]
    return SearchSettings(
        **{name: x for name, x in merged.items() if name not in ("grid", "random")}
    )


def _parts(name: str, space: Space) -> list[dict[str, Any]]:
    """Check a space, and turn its collections of values into lists."""
    parts = [space] if isinstance(space, Mapping) else space
    if not isinstance(parts, Sequence) or not all(isinstance(part, Mapping) for part in parts):
        raise ValueError(f"{name}= must be a dictionary from a setting to the values to try.")

    def choices(setting: str, values: Any) -> Any:
        if isinstance(values, Distribution):
            return getattr(stats, values.name)(values.low, values.high)
        if name == "random" and hasattr(values, "rvs"):
            return values
        if isinstance(values, str | Mapping) or not hasattr(values, "__len__") or not len(values):
            raise ValueError(f"{name}[{setting!r}] must be a list of the values to try.")
        return sorted(values) if isinstance(values, set | frozenset) else list(values)

    return [{key: choices(key, values) for key, values in part.items()} for part in parts]


def _check_size(count: int) -> None:
    if count > MOST_SETTINGS:
        raise ValueError(
            f"That is {count:,} settings, and a search takes {MOST_SETTINGS:,}. Draw some of them "
            "with random= and n_random=."
        )


def _grid_settings(grid: Space) -> list[dict[str, Any]]:
    """List every combination."""
    combinations = ParameterGrid(_parts("grid", grid))
    _check_size(len(combinations))
    return list(combinations)


def _random_settings(space: Space, count: int, seed: int) -> list[dict[str, Any]]:
    """Draw combinations from lists and from scipy's distributions."""
    _check_size(count)
    parts = _parts("random", space)
    if all(isinstance(values, list) for part in parts for values in part.values()):
        count = min(count, sum(math.prod(map(len, part.values())) for part in parts))
    state = int(stream(seed, "search settings").integers(2**32))
    return list(ParameterSampler(parts, count, random_state=state))


def stages(
    grid: Space | None,
    random: Space | None,
    settings: SearchSettings,
    preset: str | None,
    fixed: Mapping[str, Any],
    seed: int,
) -> dict[str, list[dict[str, Any]]]:
    """List the settings of each stage. What the user holds fixed leaves a preset's spaces."""

    def inherited(space: Mapping[str, Any]) -> Space:
        return {name: values for name, values in space.items() if name not in fixed}

    paper = apply_preset(preset, "search", {})
    if grid is None:
        grid = inherited(
            paper.get("grid", _DEFAULT_GRIDS[settings.model] if random is None else {})
        )
    if random is None:
        random = inherited(paper.get("random", {}))
    found = {}
    if random and settings.n_random:
        found["random"] = _random_settings(random, settings.n_random, seed)
    if grid:
        found["grid"] = _grid_settings(grid)
    names = {name for stage in found.values() for candidate in stage for name in candidate}
    if not names:
        raise ValueError("There is nothing to search; give grid= or random=.")
    if both := sorted(names & set(fixed)):
        raise ValueError(f"{examples(both)} cannot be both searched and fixed in model_args.")
    if unscored := sorted(names & {"n_components", "preset"}):
        raise ValueError(f"{examples(unscored)} cannot be searched; fix it in model_args.")
    return found


def choose(table: pd.DataFrame, rule: Selection, *, higher_is_better: bool) -> int:
    """Return the label of the winning row, from `score`, `training_score` and `corruption`."""
    ranks = table.dropna(subset="score")[["score", "training_score"]]
    ranks = ranks.rank(method="first", ascending=not higher_is_better)
    if rule == "gu2019":
        # Where no setting is among the best ten on both halves, the lists grow until one is.
        worse = ranks.max(axis=1)
        ranks = ranks[worse <= max(_SHORTLIST, worse.min())]
        corruption = table.loc[ranks.index, "corruption"]
        ranks = ranks[corruption == corruption.max()]
    return int(ranks["score"].idxmin())
