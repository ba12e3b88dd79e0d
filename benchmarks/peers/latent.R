# Prints the CPU seconds for one replicate (n = 1,000, one covariate): simulate, fit and test.
# Arguments: the peer (lavaan, nlme, lme4 or rpart), the number of genes, and the number of replicates.
arguments <- commandArgs(TRUE)
peer <- arguments[1]
genes <- paste0("g", seq_len(as.integer(arguments[2])))
replicates <- as.integer(arguments[3])
for (package in c(peer, if (peer == "rpart") "deal")) suppressMessages(library(package, character.only = TRUE))
n <- 1000
snps <- function(gene) paste0(gene, "_snp", 1:4)

latent_data <- function() {
  d <- data.frame(z1 = rnorm(n))
  d$y <- d$z1 + rnorm(n)
  for (gene in genes) {
    u <- rnorm(n, sd = sqrt(0.4))
    d[snps(gene)] <- (u + matrix(rnorm(4 * n, sd = sqrt(0.6)), n) > 0) + 0
    d$y <- d$y + u
  }
  d
}

group_data <- function() {
  d <- data.frame(z1 = rnorm(n), all = factor(1))
  d$y <- d$z1 + rnorm(n)
  for (gene in genes) {
    snp <- group <- rbinom(n, 1, 0.5)
    for (s in 2:4) {
      snp <- abs(snp - rbinom(n, 1, 0.4))
      group <- 2 * group + snp
    }
    d[[gene]] <- factor(group)
    d$y <- d$y + rnorm(16, sd = sqrt(0.2))[group + 1]
  }
  d
}

# The mixed-model peers get the mixture p-value, which costs nothing; RLRsim's exact one would add much more.
mixture_tests <- function(loglik) {
  full <- loglik(genes)
  sapply(genes, function(gene) pchisq(2 * (full - loglik(setdiff(genes, gene))), 1, lower.tail = FALSE) / 2)
}

one_replicate <- switch(peer,
  lavaan = function() {
    measured <- sapply(genes, function(gene) paste(gene, "=~", paste(snps(gene), collapse = " + ")))
    model <- paste(c(measured, paste("y ~ z1 +", paste(genes, collapse = " + "))), collapse = "\n")
    parameterEstimates(sem(model, latent_data(), ordered = c(sapply(genes, snps)), estimator = "WLSMV"))
  },
  nlme = function() {
    d <- group_data()
    mixture_tests(function(kept) {
      if (length(kept) == 0) return(logLik(gls(y ~ z1, d)))
      if (length(kept) == 1) return(logLik(lme(y ~ z1, d, random = setNames(list(~1), kept))))
      blocks <- lapply(kept, function(gene) pdIdent(reformulate(gene, intercept = FALSE)))
      logLik(lme(y ~ z1, d, random = list(all = pdBlocked(blocks))))
    })
  },
  lme4 = function() {
    d <- group_data()
    mixture_tests(function(kept) {
      if (length(kept) == 0) return(logLik(lm(y ~ z1, d), REML = TRUE))
      logLik(lmer(reformulate(c("z1", sprintf("(1 | %s)", kept)), "y"), d))
    })
  },
  rpart = function() {
    d <- latent_data()
    nodes <- do.call(cbind, lapply(genes, function(gene) {
      tree <- rpart(reformulate(snps(gene), "y"), d, control = rpart.control(cp = 0.01, xval = 0))
      if (nrow(tree$frame) == 1) return(data.frame(lapply(d[snps(gene)], factor)))
      setNames(data.frame(factor(tree$where)), gene)
    }))
    nodes$y <- d$y
    empty <- network(nodes)
    capture.output(prior <- jointprior(empty, phiprior = "bottcher"))
    capture.output(family <- networkfamily(nodes, empty, prior, timetrace = FALSE))
    nwfsort(family$nw)[[1]]
  }
)

set.seed(1)
invisible(replicate(3, one_replicate(), simplify = FALSE))
spent <- system.time(replicate(replicates, one_replicate(), simplify = FALSE), gcFirst = TRUE)
cat((spent[["user.self"]] + spent[["sys.self"]]) / replicates)
