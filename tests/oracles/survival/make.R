# Simulates three cohorts and records what R's survival package (3.5-3) says of them.
# Run in this folder: Rscript make.R
library(survival)
set.seed(1)

simulate <- function(case, sizes, effects, step) {
  group <- rep(LETTERS[seq_along(sizes)], sizes)
  n <- length(group)
  age <- round(rnorm(n, 60, 10))
  stage <- sample(3, n, replace = TRUE)
  death <- rexp(n, exp(rep(effects, sizes) + 0.03 * (age - 60) + 0.4 * stage) / 2000)
  end <- runif(n, 0, 3000)
  data.frame(case, group, age, stage = c("I", "II", "III")[stage],
             time = round(pmin(death, end) / step) * step, event = as.integer(death < end))
}

tied <- simulate("tied", c(60, 45, 30, 15), c(0, 0.6, -0.4, 1), 100) # some times are 0
tied$age[c(3, 70, 110)] <- NA
tied$stage[c(5, 140)] <- NA
small <- simulate("small", c(16, 12, 8), c(0, 0.5, 2), 1)
small$event[small$group == "C"] <- 1 # a curve that rests on one half, and ends at zero
eventless <- simulate("eventless", c(35, 25, 6), c(0, 0.7, 0), 10)
eventless$event[eventless$group == "C"] <- 0
cohorts <- rbind(tied, small, eventless)

analyse <- function(d) {
  km <- survfit(Surv(time, event) ~ group, d, conf.type = "log-log")
  steps <- summary(km, censored = TRUE)
  means <- summary(km, rmean = 700)$table
  logrank <- function(rows) survdiff(Surv(time, event) ~ group, d[rows, ])
  pairs <- combn(sort(unique(d$group)), 2)
  pair_p <- apply(pairs, 2, function(pair) logrank(d$group %in% pair)$pvalue)

  cox <- function(formula) suppressWarnings(coxph(formula, na.omit(d), x = TRUE))
  fits <- list(alone = cox(Surv(time, event) ~ group),
               adjusted = cox(Surv(time, event) ~ age + stage + group))
  without <- cox(Surv(time, event) ~ age + stage)
  by_model <- function(read) do.call(rbind, lapply(names(fits), function(model) {
    values <- read(fits[[model]])
    data.frame(model, term = rownames(values), values)
  }))
  statistic <- c(logrank(TRUE)$chisq, 2 * diff(fits$alone$loglik),
                 2 * (fits$adjusted$loglik[2] - without$loglik[2]))
  list(
    tests = data.frame(test = c("logrank", "cox", "cox_adjusted"), statistic,
                       p_value = pchisq(statistic, nrow(means) - 1, lower.tail = FALSE)),
    pairwise = data.frame(p_value = pair_p, p_holm = p.adjust(pair_p, "holm")),
    curves = with(steps, data.frame(group = sub("group=", "", strata), time, at_risk = n.risk,
                                    survival = surv, lower, upper)),
    groups = data.frame(expected_events = logrank(TRUE)$exp, median = means[, "median"],
                        median_lower = means[, "0.95LCL"], median_upper = means[, "0.95UCL"],
                        restricted_mean = means[, "rmean"],
                        restricted_mean_se = means[, "se(rmean)"]),
    cox = by_model(function(fit) {
      s <- summary(fit)
      `colnames<-`(cbind(s$conf.int[, c(1, 3, 4)], s$coefficients[, c(3, 5)]),
                   c("hazard_ratio", "lower", "upper", "se", "p_value"))
    }),
    # cox.zph cannot take an infinite coefficient.
    proportional_hazards = if (d$case[1] != "eventless") by_model(function(fit) {
      `colnames<-`(cox.zph(fit)$table, c("statistic", "df", "p_value"))
    })
  )
}

save_table <- function(table, name) {
  numbers <- sapply(table, is.numeric)
  table[numbers] <- signif(table[numbers], 9)
  write.csv(table, paste0(name, ".csv"), row.names = FALSE, quote = FALSE)
}
save_table(cohorts, "cohorts")
results <- lapply(split(cohorts, cohorts$case), analyse)
for (name in names(results$tied)) {
  present <- Filter(function(case) !is.null(results[[case]][[name]]), names(results))
  save_table(do.call(rbind, lapply(present, function(case) cbind(case, results[[case]][[name]]))), name)
}
