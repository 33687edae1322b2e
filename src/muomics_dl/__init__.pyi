from . import datasets as datasets
from . import get as get
from . import io as io
from . import models as models
from . import pl as pl
from . import pp as pp
from . import tl as tl
from ._report import report as report
from ._utils.errors import MissingStepError as MissingStepError
from ._utils.errors import NothingToCompareError as NothingToCompareError
from ._utils.errors import StaleResultError as StaleResultError

__version__: str
from ._utils.errors import ConfounderWarning as ConfounderWarning
