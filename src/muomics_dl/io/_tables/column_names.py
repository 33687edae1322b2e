"""The column names that the known sources use, compared through `key`."""

import re

_GDC_SECTION = "cases|demographic|diagnoses|project|samples|patient"
_DECORATION = re.compile(rf"^({_GDC_SECTION})\.(?!id$)|\.({_GDC_SECTION})$|[\W_]")


def key(name: str) -> str:
    """Reduce a column's name to its letters and digits, less the GDC's section names."""
    return _DECORATION.sub("", name.lower())


def words(text: str) -> tuple[str, ...]:
    """Split a list that is shorter to write as text."""
    return tuple(text.split())


PATIENT_IDS = words(
    "patient patientid bcrpatientbarcode casesubmitterid submitterid caseid subject "
    "subjectid participant participantid donor donorid individual"
)
SAMPLE_IDS = words(
    "sample sampleid samples samplename samplebarcode bcrsamplebarcode tumorsamplebarcode barcode"
)
SAMPLE_TYPES = words("sampletype tissuetype tissue")

# First cells of tables whose producers always put the patients in columns.
PATIENTS_IN_COLUMNS = words("attribname hybridizationref compositeelementref idref")
FEATURE_IDS = words(
    "gene genes geneid genesymbol genename hugosymbol symbol ensemblid ensemblgeneid feature "
    "features featureid probe probeid protein mirna mirnaid entitystableid"
)
IDS = frozenset((*PATIENT_IDS, *SAMPLE_IDS, *PATIENTS_IN_COLUMNS, *FEATURE_IDS, "id", "name"))

# Columns that describe a feature. Many hold numbers, so only the name can tell them from a patient.
POSITIONS = words(
    "cytoband chr chrom chromosome chromosomeid chromosomename seqnames start end stop strand "
    "startposition endposition chromstart chromend position pos coordinateid genomiccoordinate "
    "mapinfo"
)
ANNOTATIONS = frozenset(POSITIONS).union(
    words(
        "entrez entrezid entrezgene entrezgeneid ncbigeneid locusid geneid hgncid length width "
        "genelength effectivelength gccontent description genesymbol genename hugosymbol genetype "
        "biotype genebiotype transcriptid transcriptids proteinantibody"
    )
)

# What is measured, where a source has several columns a sample: the first that is there is read.
MEASURES = {
    "readcount": "counts",
    "rawcount": "counts",
    "rawcounts": "counts",
    "expectedcount": "counts",
    "betavalue": "betas",
    "normalizedcount": None,
}

SUMMARIES = frozenset(("total", "totals", "grand total", "sum", "mean", "average", "median"))

EVENTS = ("osevent", "osstatus", "overallsurvivalstatus", "vitalstatus", "survivalstatus")
VAGUE_EVENTS = ("event", "status", "dead", "death", "died", "deceased", "fustat")
DEATH = ("daystodeath", "deathdaysto")
LAST_SEEN = words(
    "daystolastfollowup lastcontactdaysto daystolastknownalive dayslastfollowup daystolastcontact "
    "followupdays lastfollowupdays"
)
TIME = re.compile(
    r"(?P<what>os|overallsurvival|survival|surv|followup|futime|timetoevent|time)(time)?"
    r"(in)?(?P<unit>days|weeks|months|years)?"
)


def is_survival_name(name: str) -> bool:
    """Say whether a name can only be that of an outcome."""
    found = TIME.fullmatch(name := key(name))
    is_time = found is not None and found["what"] != "time" and name != found["what"]
    return is_time or name in (*EVENTS, *DEATH, *LAST_SEEN)
