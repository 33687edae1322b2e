from ._acc import acc as acc
from ._reactome import reactome as reactome
from ._simulate import simulate as simulate
from ._tcga import tcga as tcga
