# edgeR's usual steps from counts to table, shared by the oracles and the benchmark.
suppressMessages(library(edgeR))

# The first level of `group` is the reference. Returns a row for each kept gene and other level.
run_edger <- function(counts, group, method, covariates = NULL, normalization = "TMM") {
  y <- DGEList(counts, group = group)
  y <- calcNormFactors(y[filterByExpr(y), , keep.lib.sizes = FALSE], method = normalization)
  design <- model.matrix(~., data.frame(c(list(group = group), covariates)))
  y <- suppressMessages(if (method == "exact") estimateDisp(y) else estimateDisp(y, design))
  fit <- switch(method, lrt = glmFit(y, design), ql = glmQLFit(y, design))
  tests <- lapply(2:nlevels(group), function(level) {
    table <- switch(method,
      exact = exactTest(y, pair = c(1, level)),
      lrt = glmLRT(fit, coef = level),
      ql = glmQLFTest(fit, coef = level)
    )$table
    data.frame(
      feature = rownames(table), group = levels(group)[level], log2_fc = table$logFC,
      p_value = table$PValue, fdr = p.adjust(table$PValue, "BH"),
      trended = y$trended.dispersion, gene = y$tagwise.dispersion
    )
  })
  list(
    tests = do.call(rbind, tests),
    factors = data.frame(patient = colnames(y), norm_factor = y$samples$norm.factors)
  )
}
