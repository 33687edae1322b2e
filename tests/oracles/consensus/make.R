# Writes the points, the resamples that ConsensusClusterPlus drew, and what it made of them.
# Run in this folder: Rscript make.R
library(ConsensusClusterPlus)

set.seed(1)
centres <- matrix(rnorm(3 * 6, sd = 1.1), 3)
points <- round(centres[rep(1:3, c(14, 11, 8)), ] + matrix(rnorm(33 * 6), 33), 3)
rownames(points) <- seq_len(nrow(points))
write.csv(points, "points.csv", row.names = FALSE)

drawn <- NULL
trace("sampleCols", exit = quote(drawn <<- rbind(drawn, returnValue()$subcols)),
      where = asNamespace("ConsensusClusterPlus"), print = FALSE)
pdf(NULL)
pairs <- list()
items <- list()
for (setting in list(c("average", "euclidean"), c("average", "pearson"), c("ward.D2", "euclidean"))) {
  drawn <- NULL
  result <- ConsensusClusterPlus(t(points), maxK = 5, reps = 30, pItem = 0.8, seed = 7,
                                 clusterAlg = "hc", innerLinkage = setting[1], distance = setting[2])
  summaries <- calcICL(result)
  for (k in 2:5) {
    name <- paste(setting[1], setting[2], k)
    matrix <- result[[k]]$consensusMatrix
    pairs[[name]] <- round(matrix[lower.tri(matrix)], 10)
    final <- result[[k]]$consensusClass
    own <- summaries$itemConsensus[summaries$itemConsensus$k == k, ]
    own <- own[own$cluster == final[as.integer(as.character(own$item))], ]
    within <- summaries$clusterConsensus[summaries$clusterConsensus[, "k"] == k, , drop = FALSE]
    items[[name]] <- data.frame(
      setting = name, label = final,
      item = round(own$itemConsensus[order(as.integer(as.character(own$item)))], 10),
      cluster = round(within[match(final, within[, "cluster"]), "clusterConsensus"], 10))
  }
}
# One seed, so every setting drew the same resamples.
write.csv(drawn, "resamples.csv", row.names = FALSE)
write.csv(as.data.frame(pairs, check.names = FALSE), "pairs.csv", row.names = FALSE)
write.csv(do.call(rbind, items), "patients.csv", row.names = FALSE)
