# Simulates counts and records what edgeR 3.40.2 and limma make of them. Run in this folder:
#   Rscript make.R
source("pipelines.R")
set.seed(1)

save <- function(table, name, digits = 6) {
  numbers <- vapply(table, is.double, TRUE)
  table[numbers] <- signif(table[numbers], digits)
  write.csv(table, gzfile(paste0(name, ".csv.gz")), row.names = FALSE)
}

simulate <- function(name, sizes, n_genes, depth_sd, dispersion) {
  n <- sum(sizes)
  samples <- data.frame(
    patient = sprintf("s%02d", 1:n), group = factor(rep(LETTERS[seq_along(sizes)], sizes)),
    batch = rep_len(c("x", "y"), n), age = round(rnorm(n, 60, 10))
  )
  design <- model.matrix(~ group + batch + scale(age), samples)[, -1]
  effects <- matrix(rnorm(n_genes * ncol(design)) * (runif(n_genes * ncol(design)) < 0.3), n_genes)
  effects[, ncol(design)] <- 0.2 * effects[, ncol(design)]
  level <- rnorm(n_genes, 4, 2)
  means <- exp(level + effects %*% t(design) + rep(rnorm(n, 0, depth_sd), each = n_genes))
  size <- 1 / ((dispersion + exp(-level / 2) / 4) * exp(rnorm(n_genes, 0, 0.6)))
  counts <- matrix(rnbinom(length(means), mu = means, size = size), n_genes)
  counts[1:8, samples$group == "A"] <- 0 # fitted exactly, so they lose degrees of freedom
  counts[9:12, samples$batch == "x"] <- 0
  counts[13:16, n] <- 50 * counts[13:16, n]
  dimnames(counts) <- list(sprintf("g%03d", 1:n_genes), samples$patient)
  save(cbind(samples, t(counts)), name, digits = 15)
  list(counts = counts, samples = samples)
}

small <- simulate("small", c(3, 4), 500, depth_sd = 0.3, dispersion = 0.03)
cohort <- simulate("cohort", c(30, 20, 9), 250, depth_sd = 0.7, dispersion = 0.4)
cases <- rbind(
  expand.grid(
    data = c("small", "cohort"), method = c("exact", "lrt", "ql"), covariates = "none",
    normalization = "TMM", stringsAsFactors = FALSE
  ),
  c("small", "ql", "batch", "TMM"), c("small", "exact", "none", "upperquartile"),
  c("cohort", "lrt", "batch", "upperquartile"), c("cohort", "ql", "batch+age", "TMM")
)
results <- lapply(seq_len(nrow(cases)), function(i) {
  case <- cases[i, ]
  data <- get(case$data)
  covariates <- data$samples[setdiff(strsplit(case$covariates, "+", TRUE)[[1]], "none")]
  found <- run_edger(data$counts, data$samples$group, case$method, covariates, case$normalization)
  lapply(found, function(table) cbind(case = paste(case, collapse = " "), table))
})
save(do.call(rbind, lapply(results, `[[`, "tests")), "tests")
save(do.call(rbind, lapply(results, `[[`, "factors")), "factors", digits = 12)

# limma's moderated t, for group B against the rest, with some values missing.
logs <- log2(cohort$counts + 1)
logs[(row(logs) + 3 * col(logs)) %% 17 == 0] <- NA
fit <- eBayes(lmFit(logs, model.matrix(~ I(group == "B") + batch + age, cohort$samples)))
save(data.frame(
  feature = rownames(logs), effect = fit$coefficients[, 2], statistic = fit$t[, 2],
  p_value = fit$p.value[, 2]
), "limma", digits = 9)
