"""The closed lists of column names that the readers know."""

import re

_GDC_SECTION = "cases|demographic|diagnoses|follow_ups|project|samples|patient"
_SECTION = re.compile(rf"^({_GDC_SECTION})\.(?!id$)|\.({_GDC_SECTION})$")
_PUNCTUATION = re.compile(r"[\W_]+")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")


def key(name: str) -> str:
    """Reduce a column's name to its letters and digits, less the GDC's section names."""
    name = name.lower()
    return name if name.isalnum() else _PUNCTUATION.sub("", _SECTION.sub("", name))


def words_in(name: str) -> list[str]:
    """Split a name into words of lower case, at punctuation and in ``camelCase``."""
    return _PUNCTUATION.sub(" ", _SECTION.sub("", _CAMEL_CASE.sub(" ", name).lower())).split()


def words(text: str) -> tuple[str, ...]:
    """Split a list that is shorter to write as text."""
    return tuple(text.split())


PATIENT_IDS = words(
    "patient patientid bcrpatientbarcode casesubmitterid submitterid caseid subject subjectid "
    "patientno patientnumber caseno casenumber usubjid subjid "
    "participant participantid donor donorid icgcdonorid submitteddonorid individual"
)
SAMPLE_IDS = words(
    "sample sampleid samples samplename samplebarcode bcrsamplebarcode tumorsamplebarcode barcode "
    "specimenid icgcspecimenid icgcsampleid"
)

# First cells of tables whose producers always put the patients in columns.
PATIENTS_IN_COLUMNS = words("attribname hybridizationref compositeelementref idref")
GENE_IDS = words("hugosymbol genesymbol genename gene genes symbol hgncsymbol generefgene")
FEATURE_IDS = GENE_IDS + words(
    "geneid ensemblid ensemblgeneid feature features featureid probe probeid protein mirna mirnaid "
    "entitystableid"
)
IDS = frozenset((*PATIENT_IDS, *SAMPLE_IDS, *PATIENTS_IN_COLUMNS, *FEATURE_IDS, "id", "name"))
ENTREZ_IDS = words("entrez entrezid entrezgene entrezgeneid ncbigeneid locusid geneid")
ROW_NUMBERS = (
    "",
    "x",
    "unnamed0",
    "1",
    "column1",
    "index",
    "v1",
    "row",
)  # as R and pandas name them

CHROMOSOMES = words("chromosome chr chrom chromosomeid chromosomename seqnames contig")
STARTS = words(
    "start startposition chromstart locstart startpos genomiccoordinate mapinfo position"
)
ENDS = words("end stop endposition chromend locend endpos")
POSITIONS = (*CHROMOSOMES, *STARTS, *ENDS, "cytoband", "strand", "pos", "coordinateid")

# Columns that describe a feature. Many hold numbers, so only the name can tell them from a patient.
ANNOTATIONS = frozenset((*POSITIONS, *ENTREZ_IDS)).union(
    words(
        "hgncid length width genelength effectivelength gccontent description genesymbol genename "
        "hugosymbol genetype biotype genebiotype transcriptid transcriptids proteinantibody"
    )
)
# A name that has one of these words, and that no other table lists, is a statistic and no sample.
STATISTICS = frozenset(
    words(
        "gc pct percent peptides peptide sequences psm psms numberpsm spectra score coverage "
        "pvalue pval qvalue qval fdr probability prob length weight mw kda mass mz rt retention "
        "mean basemean median average avg sd stdev variance cv total sum rank missing"
    )
)
SUMMARIES = frozenset(("total", "totals", "grand total", "sum", "mean", "average", "median"))

# What is measured, where a source has several columns a sample: the first that is there is read.
MEASURES = {
    "readcount": "counts",
    "rawcount": "counts",
    "rawcounts": "counts",
    "expectedcount": "counts",
    "betavalue": "betas",
    "normalizedcount": None,
}

# Words that show a table to be about the patients, and not about molecules.
CLINICAL_WORDS = frozenset(
    words(
        "age sex gender stage grade days weeks months years time date event status survival death "
        "dead vital relapse recurrence progression response responder treatment therapy arm batch "
        "purity histology diagnosis subtype group condition tissue race smoking bmi ecog followup "
        "os pfs dfs rfs dss outcome"
    )
)


def is_id_name(name: str) -> bool:
    """Say whether a column's name announces ids."""
    return key(name) in IDS or words_in(name)[-1:] in (["id"], ["barcode"], ["accession"])
