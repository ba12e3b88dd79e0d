# Prints the CPU seconds for one replicate of the BTN paper's two-SNP design: simulate, fit haplo.glm, and test.
suppressMessages(library(haplo.stats))
replicates <- as.integer(commandArgs(TRUE)[1])
n <- 200
alleles <- rbind(c(1, 1), c(1, 2), c(2, 1), c(2, 2))

one_replicate <- function() {
  a <- sample(4, n, TRUE, c(0.51, 0.19, 0.19, 0.11))
  b <- sample(4, n, TRUE, c(0.51, 0.19, 0.19, 0.11))
  z <- rnorm(n)
  y <- rbinom(n, 1, plogis(0.5 + ((a == 1) + (b == 1) - 1) + 1.5 * z))
  geno <- setupGeno(cbind(alleles[a, 1], alleles[b, 1], alleles[a, 2], alleles[b, 2]))
  fit <- haplo.glm(y ~ z + geno, family = binomial, data = data.frame(y, z, geno), na.action = "na.geno.keep")
  pchisq(fit$lrt$lrt, fit$lrt$df, lower.tail = FALSE)
}

set.seed(1)
invisible(replicate(5, one_replicate()))
spent <- system.time(replicate(replicates, one_replicate()), gcFirst = TRUE)
cat((spent[["user.self"]] + spent[["sys.self"]]) / replicates)
