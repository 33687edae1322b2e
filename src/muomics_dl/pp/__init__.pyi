from ._discretize import discretize as discretize
from ._filter_bernoulli import filter_bernoulli as filter_bernoulli
from ._normalize import normalize as normalize
from ._qc import qc as qc
