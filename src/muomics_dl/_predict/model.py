"""An encoder with the rule that turns its embedding into subtypes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from .._encode.encoder import Encoder
from .._encode.model_file import write_state
from .._nn.state import under
from .._utils.arrays import Array
from .._utils.files import PathLike
from .evidence import Evidence
from .novelty import Pattern
from .rule import Rule


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """Labels new patients. ``tl.subtype`` and ``tl.classifier`` return one.

    It holds aggregates of the training cohort, and no patient's data or id.

    Attributes
    ----------
    encoder
        The fitted scaling and the network.
    groups
        The subtypes' names.
    colors
        Each subtype's colour.
    rule
        From the embedding to each subtype's score.
    evidence
        How the assays bear on one another, for patients who lack some.
    patterns
        What each assay looked like in training, to tell who is unlike it.
    """

    encoder: Encoder
    groups: list[str]
    colors: dict[str, str]
    rule: Rule
    evidence: Evidence
    patterns: dict[str, Pattern]

    def __repr__(self) -> str:
        return f"Model(groups={self.groups}, encoder={self.encoder!r})"

    def save(self, path: PathLike) -> None:
        """Write one safetensors file, which :func:`~muomics_dl.io.read_model` reads.

        A file that is already there is replaced only once the new one is complete.
        """
        write_state(path, *self.state())

    def state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Return JSON-able metadata and arrays, from which `from_state` rebuilds the model."""
        metadata, arrays = self.encoder.state()
        parts: dict[str, Any] = {"rule": self.rule, "evidence": self.evidence}
        parts |= {f"pattern.{place}": own for place, own in enumerate(self.patterns.values())}
        for prefix, part in parts.items():
            arrays |= {f"{prefix}.{name}": values for name, values in vars(part).items()}
        metadata |= {"groups": self.groups, "colors": [self.colors[name] for name in self.groups]}
        return metadata, arrays

    @classmethod
    def from_state(cls, metadata: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self:
        """Rebuild a model from its `state`."""
        encoder = Encoder.from_state(metadata, arrays)
        patterns = {
            mod: Pattern(**under(f"pattern.{place}.", arrays))
            for place, mod in enumerate(sorted(encoder.scalers))
        }
        return cls(
            encoder,
            list(metadata["groups"]),
            dict(zip(metadata["groups"], metadata["colors"], strict=True)),
            Rule(**under("rule.", arrays)),
            Evidence(**under("evidence.", arrays)),
            patterns,
        )
