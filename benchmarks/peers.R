# Fits data sets that haplopower simulated. The arguments are the peer's name and its packages.
# Each line of input lists CSV files, with tabs between. The reply is a line of the CPU seconds that fitting and
# testing them took, then for each file a line of name=value answers. Reading the files is not timed.
peer <- commandArgs(TRUE)[1]
for (package in commandArgs(TRUE)[-1]) suppressMessages(library(package, character.only = TRUE))

named <- function(d, pattern) grep(pattern, names(d), value = TRUE)
covariates <- function(d) named(d, "^z[0-9]+$")
genes <- function(d) unique(sub("_.*", "", named(d, "^g[0-9]+_")))
snps <- function(d, gene) named(d, paste0("^", gene, "_"))

read_numbers <- function(file) read.csv(file)[-1]

read_alleles <- function(file) {
  text <- read.csv(file, colClasses = "character", na.strings = "")[-1]
  numbers <- c("y", covariates(text))
  calls <- text[setdiff(names(text), numbers)]
  alleles <- do.call(cbind, lapply(calls, function(call) cbind(substr(call, 1, 1), substr(call, 2, 2))))
  list(people = data.frame(lapply(text[numbers], as.numeric)), alleles = alleles)
}

read_groups <- function(file) {
  d <- read_numbers(file)
  for (gene in genes(d)) d[[gene]] <- factor(do.call(paste0, d[snps(d, gene)]))
  d$all <- factor(1)
  d
}

# These peers get the mixture p-value, which costs nothing; RLRsim's exact one would add much more.
mixed_model <- function(loglik) list(
  read = read_groups,
  fit = function(d) {
    full <- loglik(d, genes(d))
    statistic <- sapply(genes(d), function(gene) 2 * (full - loglik(d, setdiff(genes(d), gene))))
    list(statistic = statistic, p = pchisq(statistic, 1, lower.tail = FALSE) / 2)
  },
  answers = function(fit, d) setNames(fit$statistic, paste0(genes(d), ".statistic"))
)

read_counts <- function(file) {
  d <- read_alleles(file)
  d$counts <- sapply(seq_len(ncol(d$alleles) / 2), function(snp) {
    own <- d$alleles[, 2 * snp - 1:0]
    rowSums(own != names(which.max(table(own))))
  })
  d
}

gene_test <- function(...) list(
  read = read_counts,
  fit = function(d) {
    type <- if (all(d$people$y %in% 0:1)) "D" else "C"
    null <- SKAT_Null_Model(reformulate(covariates(d$people), "y"), d$people, out_type = type, Adjustment = FALSE)
    suppressWarnings(SKAT(d$counts, null, ...))  # it warns of variants that do not vary
  },
  answers = function(fit, d) {
    # Where its integral fails, SKAT-O gives a bound, which is 1 for a large p-value. Then compare the best blend.
    if (fit$p.value == 1 && !is.null(fit$param$rho_est)) return(c(association.statistic = fit$param$rho_est[1]))
    c(association.p = fit$p.value)
  }
)

# Only the fit with the SNP is timed, since that gives Wald's test. The likelihood ratio needs a second fit.
# The answers are of `exact` fits, since by default coxph takes times within 1.5e-8 of each other as tied.
cox_model <- function(fit, exact = fit) list(
  read = function(file) {
    d <- read.csv(file, colClasses = c(snp1 = "character"))
    d$copies <- nchar(gsub("[^2]", "", d$snp1))
    d
  },
  fit = function(d) fit(d, c("copies", covariates(d))),
  answers = function(timed, d) {
    full <- exact(d, c("copies", covariates(d)))
    ratio <- 2 * (full$loglik[2] - exact(d, covariates(d))$loglik[2])
    c(snp1.statistic = ratio, snp1.estimate = full$coefficients[[1]], snp1.se = sqrt(full$var[1, 1]))
  }
)

steps <- switch(peer,
  coxph = cox_model(
    function(d, terms) coxph(reformulate(terms, "Surv(time, event)"), d),
    function(d, terms) coxph(reformulate(terms, "Surv(time, event)"), d, timefix = FALSE)
  ),
  coxph.fit = cox_model(function(d, terms) {
    coxph.fit(as.matrix(d[terms]), Surv(d$time, d$event), NULL, NULL, NULL, coxph.control(), NULL, "efron", NULL, FALSE)
  }),
  SKAT = gene_test(),
  "SKAT, burden" = gene_test(r.corr = 1),
  "SKAT-O" = gene_test(method = "SKATO"),
  haplo.glm = list(
    read = read_alleles,
    fit = function(d) {
      geno <- setupGeno(d$alleles, miss.val = NA)
      model <- reformulate(c(covariates(d$people), "geno"), "y")
      haplo.glm(model, family = binomial, data = data.frame(d$people, geno), na.action = "na.geno.keep")
    },
    answers = function(fit, d) {
      # Its own ratio is against the intercept alone, so take the covariates' part out.
      null <- glm(reformulate(covariates(d$people), "y"), binomial, d$people)
      c(association.statistic = fit$lrt$lrt - null$null.deviance + null$deviance, z1.estimate = coef(fit)[["z1"]])
    }
  ),
  haplo.score = list(
    read = read_alleles,
    fit = function(d) {
      adjusted <- as.matrix(d$people[covariates(d$people)])
      haplo.score(d$people$y, d$alleles, trait.type = "binomial", x.adj = adjusted, miss.val = NA)
    },
    answers = function(fit, d) c(association.statistic = fit$score.global)
  ),
  haplo.em = list(
    read = read_alleles,
    fit = function(d) haplo.em(d$alleles, miss.val = NA),
    answers = function(fit, d) setNames(fit$hap.prob, paste0(apply(fit$haplotype, 1, paste, collapse = ""), ".frequency"))
  ),
  glm = list(
    read = read_alleles,
    fit = function(d) {
      null <- glm(reformulate(covariates(d$people), "y"), binomial, d$people)
      sapply(seq_len(ncol(d$alleles) / 2), function(snp) {
        copies <- rowSums(d$alleles[, 2 * snp - 1:0] == "2")
        fit <- glm(reformulate(c("copies", covariates(d$people)), "y"), binomial, data.frame(d$people, copies))
        c(statistic = null$deviance - fit$deviance, se = coef(summary(fit))["copies", "Std. Error"])
      })
    },
    answers = function(fit, d) setNames(c(fit), paste0("snp", col(fit), ".", rownames(fit)))
  ),
  lavaan = list(
    read = read_numbers,
    fit = function(d) {
      model <- paste("g1 =~", paste(snps(d, "g1"), collapse = " + "), "\n y ~ g1 + z1")
      parameterEstimates(sem(model, d, ordered = snps(d, "g1"), estimator = "WLSMV"))
    },
    answers = function(fit, d) {
      effect <- fit[fit$op == "~" & fit$rhs == "g1", ]
      c(effect_g1.estimate = effect$est, effect_g1.se = effect$se)
    }
  ),
  nlme = mixed_model(function(d, kept) {
    if (length(kept) == 0) return(logLik(gls(y ~ z1, d)))
    if (length(kept) == 1) return(logLik(lme(y ~ z1, d, random = setNames(list(~1), kept))))
    blocks <- lapply(kept, function(gene) pdIdent(reformulate(gene, intercept = FALSE)))
    logLik(lme(y ~ z1, d, random = list(all = pdBlocked(blocks))))
  }),
  lme4 = mixed_model(function(d, kept) {
    if (length(kept) == 0) return(logLik(lm(y ~ z1, d), REML = TRUE))
    logLik(lmer(reformulate(c("z1", sprintf("(1 | %s)", kept)), "y"), d))
  }),
  "rpart + deal" = list(
    read = read_numbers,
    fit = function(d) {
      tree <- rpart(reformulate(snps(d, "g1"), "y"), d, control = rpart.control(cp = 0.01, xval = 0))
      nodes <- data.frame(lapply(if (nrow(tree$frame) == 1) d[snps(d, "g1")] else list(g1 = tree$where), factor))
      nodes$y <- d$y
      empty <- network(nodes)
      prior <- jointprior(empty, phiprior = "bottcher")
      nwfsort(networkfamily(nodes, empty, prior, timetrace = FALSE)$nw)[[1]]
    },
    answers = function(fit, d) c(score = fit$score)
  )
)

set.seed(1)  # haplo.stats starts its EM at random
input <- file("stdin", "r")
while (length(line <- readLines(input, 1))) {
  data <- lapply(strsplit(line, "\t")[[1]], steps$read)
  capture.output(spent <- system.time(fits <- lapply(data, steps$fit)))
  answers <- Map(steps$answers, fits, data)
  writeLines(format(spent[["user.self"]] + spent[["sys.self"]]))
  for (own in answers) writeLines(paste(sprintf("%s=%.17g", names(own), own), collapse = " "))
  flush(stdout())
}
