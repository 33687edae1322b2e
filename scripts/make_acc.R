# Writes the tables behind muomics_dl.datasets.acc() from miniACC, which ships with
# Bioconductor's MultiAssayExperiment (Debian: r-bioc-multiassayexperiment).
#
# From the repository's root: Rscript scripts/make_acc.R

suppressMessages(library(MultiAssayExperiment))
data(miniACC)
folder <- "src/muomics_dl/datasets/acc_tables"

write_table <- function(table, name) {
  file <- gzfile(file.path(folder, paste0(name, ".tsv.gz")), "w", compression = 9)
  write.table(table, file, sep = "\t", quote = FALSE, row.names = FALSE)
  close(file)
}

# Its mutations are left out: no gene there is mutated in more than one patient.
assays <- c(rna = "RNASeq2GeneNorm", mirna = "miRNASeqGene", cna = "gistict", protein = "RPPAArray")
for (name in names(assays)) {
  values <- assay(miniACC[[assays[[name]]]])
  # Rounding keeps the files small, and is far below the assays' precision.
  values <- round(values, if (name == "rna") 2 else 4)
  write_table(data.frame(feature = rownames(values), values, check.names = FALSE), name)
}

write_table(with(as.data.frame(colData(miniACC)), data.frame(
  patient = patientID,
  os_days = ifelse(vital_status == 1, days_to_death, days_to_last_followup),
  os_event = vital_status,
  age = years_to_birth,
  sex = gender,
  stage = toupper(sub("stage ", "", pathologic_stage)),
  histology = Histology,
  purity = purity,
  ploidy = ploidy,
  subtype_coc = COC,
  subtype_c1 = C1A.C1B,
  subtype_cimp = MethyLevel
)), "clinical")
