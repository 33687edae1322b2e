"""What the command was asked to do. A field is an option, and holds its default."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from .._presets import Preset
    from .._report._files import FigureFormat

PROGRAM = "muomics-dl"


@dataclass(frozen=True, kw_only=True)
class CommandSettings:
    """The options of every command; those that one command lacks keep their defaults."""

    command: Literal["check", "demo", "run", "signature", "predict", "validate"]
    verbose: bool = False
    quiet: bool = False

    cohort: Path | None = None  # None for the demo
    clinical: Sequence[Path] = ()
    samples: str | None = None
    patients_in: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    write: bool = False

    k: int | None = None
    model: Literal["sda", "dbn"] | None = None
    preset: "Preset | None" = None
    epochs: int | None = None
    device: str | None = None
    mods: Sequence[str] = ()
    test_only: Sequence[str] = ()
    batch: Sequence[str] = ()  # COLUMN, or ASSAY=COLUMN
    regress_out: Sequence[str] = ()
    keep: Sequence[str] = ()
    keep_flagged: bool = False
    normals: Path | None = None
    reuse: Path | None = None
    seed: int = 0

    model_file: Path | None = None
    feature_map: Path | None = None
    abstain: bool = True
    min_confidence: float = 0.0
    reference: Path | None = None

    names: Mapping[str, str] = field(default_factory=dict)
    covariates: Sequence[str] | None = None
    endpoints: Sequence[str] = ()
    time: str | None = None
    event: str | None = None
    gene_sets: Path | None = None
    exclude_genes: Sequence[str] = ()
    exclude_genes_file: Path | None = None
    compare_with: Sequence[str] = ()

    mod: str | None = None
    groupby: str | None = None
    n_features: int | None = None
    features: Path | None = None

    out: Path = Path(f"{PROGRAM}-demo")
    overwrite: bool = False
    title: str | None = None
    figure_format: "FigureFormat" = "png"
    patient_ids: bool = True

    @property
    def inputs(self) -> list[Path]:
        """The files and folders that the command will read, but for an earlier run."""
        named = [value for name, value in vars(self).items() if name not in ("out", "reuse")]
        return [path for path in (*named, *self.clinical) if isinstance(path, Path)]
