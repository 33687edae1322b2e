from ._clinical.join import add_clinical as add_clinical
from ._cohort import read_cohort as read_cohort
from ._gmt import read_gmt as read_gmt
from ._h5mu import write_h5mu as write_h5mu
from ._model import read_model as read_model
from ._sources.cbioportal import read_cbioportal as read_cbioportal
from ._sources.gdc import read_gdc as read_gdc
from ._sources.maf import read_maf as read_maf
