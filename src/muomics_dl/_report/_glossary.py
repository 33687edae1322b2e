"""The terms that a reader of the page may not know."""

import re

# Each term's pattern, and its meaning.
_TERMS = {
    "Distinct subtype": (
        r"distinct",
        "A group with a gap around it: few patients lie between it and the others.",
    ),
    "Gradient": (
        r"gradient",
        "Patients differ by more than noise, but by degrees, with no gap between them.",
    ),
    "Stratum": (
        r"strat(um|a)",
        "A slice of a gradient. It can be useful, but its borders are a convenience.",
    ),
    "Embedding": (
        r"embed",
        "A few numbers for each patient that sum up all of their assays.",
    ),
    "Confidence": (
        r"confidence",
        "How often a patient kept their label when the clustering was repeated on part of the "
        "cohort. For a label from a saved model, it is the model's probability.",
    ),
    "Hazard ratio": (
        r"hazard ratio",
        "A group's rate of events divided by that of the reference group. Over 1 is worse.",
    ),
    "Concordance": (
        r"concordance",
        "How often a model says rightly which of two patients has the event first; 0.5 is chance.",
    ),
    "FDR": (
        r"\bFDR\b",
        "False discovery rate: the share of chance findings expected among the results that are "
        "at least this strong. It is corrected within one table, so the same test can have another "
        "FDR in another table.",
    ),
    "NES": (
        r"\bNES\b",
        "Normalised enrichment score: how strongly a gene set gathers at the top (positive) or the "
        "bottom (negative) of a group's ranked genes, relative to random sets of its size.",
    ),
}


def terms_in(text: str) -> dict[str, str]:
    """Explain the terms that a text uses."""
    return {
        term: meaning
        for term, (pattern, meaning) in _TERMS.items()
        if re.search(pattern, text, re.IGNORECASE)
    }
