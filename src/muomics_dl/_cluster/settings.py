"""The settings of a clustering, checked when they are made."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from .._utils.errors import check_choice, check_count

Method: TypeAlias = Literal["kmeans", "ward", "average"]
Distance: TypeAlias = Literal["euclidean", "correlation"]
Criterion: TypeAlias = Literal["evidence", "pac"]

MAX_CLUSTERS = 100  # labels are stored in one byte
MAX_PAIRWISE = 10_000  # patients in a patients-by-patients matrix
MAX_K = 8
N_RESAMPLES = 250
FRACTION = 0.8

_TREE_RESAMPLES = 100
_LEAST_PATIENTS = 8


def check_k(k: int, n_patients: int, what: str = "patients") -> None:
    """Refuse a number of clusters that so many patients cannot fill."""
    check_count("k", k, minimum=2)
    if k >= n_patients or k > MAX_CLUSTERS:
        raise ValueError(
            f"k={k} is too large for {n_patients} {what}. Ask for at most "
            f"{min(n_patients - 1, MAX_CLUSTERS)} clusters."
        )


def resample_size(n_patients: int, fraction: float) -> int:
    """Return how many patients a resample holds."""
    return int(n_patients * fraction + 1e-9)


@dataclass(frozen=True)
class KMeansSettings:
    """The settings of :func:`~muomics_dl.tl.kmeans`, which describes them."""

    k: int
    n_starts: int = 50
    seed: int = 0

    def __post_init__(self) -> None:
        check_count("n_starts", self.n_starts)

    def check(self, n_patients: int) -> None:
        """Refuse settings that do not fit so many patients."""
        check_k(self.k, n_patients)


@dataclass(frozen=True)
class ConsensusSettings:
    """The settings of :func:`~muomics_dl.tl.consensus`, which describes them."""

    k: int | None = None
    k_range: Iterable[int] | None = None
    max_k: int = MAX_K  # the end of the default `k_range`
    method: Method = "kmeans"
    distance: Distance = "euclidean"
    n_resamples: int | None = None
    fraction: float = FRACTION
    pac_window: tuple[float, float] = (0.1, 0.9)
    criterion: Criterion = "evidence"
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("method", self.method, get_args(Method))
        check_choice("distance", self.distance, get_args(Distance))
        check_choice("criterion", self.criterion, get_args(Criterion))
        check_count("n_resamples", self.resample_count, minimum=2)
        if not 0 < self.fraction <= 1:
            raise ValueError(f"fraction={self.fraction} must be above 0 and at most 1.")
        window = self.pac_window
        if len(window) != 2 or not 0 <= window[0] < window[1] <= 1:
            raise ValueError(f"pac_window={window} must be two rising numbers between 0 and 1.")

    @property
    def resample_count(self) -> int:
        """How many resamples to draw; trees are slower, so they get fewer by default."""
        default = N_RESAMPLES if self.method == "kmeans" else _TREE_RESAMPLES
        return default if self.n_resamples is None else self.n_resamples

    @property
    def is_classic(self) -> bool:
        """Whether the whole cohort is cut as one, as ConsensusClusterPlus and the papers do."""
        return self.method != "kmeans" or self.criterion == "pac"

    def ks(self, n_patients: int) -> list[int]:
        """List the numbers of clusters to try."""
        tried = self.k_range
        if tried is None:
            tried = range(2, max(2, min(self.max_k, n_patients // 5)) + 1)
        elif isinstance(tried, tuple) and len(tried) == 2:
            tried = range(tried[0], tried[1] + 1)
        given = [] if self.k is None else [self.k]
        if not isinstance(tried, Iterable) or not (ks := [*tried, *given]):
            raise ValueError("k_range must list the numbers of clusters, such as range(2, 9).")
        for k in ks:
            check_k(k, resample_size(n_patients, self.fraction), "patients in a resample")
        return sorted(set(map(int, ks)))

    def check(self, n_patients: int) -> None:
        """Refuse settings that do not fit so many patients."""
        if n_patients < _LEAST_PATIENTS:
            raise ValueError(
                f"Consensus needs at least {_LEAST_PATIENTS} patients, and there are {n_patients}."
            )
        if self.method != "kmeans" and n_patients > MAX_PAIRWISE:
            raise ValueError(
                f"method={self.method!r} compares every pair, and takes at most "
                f"{MAX_PAIRWISE:,} patients; there are {n_patients:,}. Use method='kmeans'."
            )
        self.ks(n_patients)
