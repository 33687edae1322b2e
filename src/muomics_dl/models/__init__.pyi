from ._encoder import Encoder as Encoder
from ._model import Model as Model
from ._scaler import Scaler as Scaler
