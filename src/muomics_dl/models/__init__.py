"""The fitted objects that tools return."""

from .._encode.encoder import Encoder
from .._normalize.scaler import Scaler
from .._predict.model import Model
from .._predict.signature.signature import Signature

__all__ = ["Encoder", "Model", "Scaler", "Signature"]
