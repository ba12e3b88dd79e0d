"""How the keys of a study file and its methods read in a sentence. Any that is not here reads as `key = value`."""

# `{}` takes the value, or the list of values. What has a name, such as `{scale}`, is left out of the short form.
# `(s)` is kept in the plural, and `(a )`, `(an )` and `(one )` in the singular.
POPULATION = {
    "allele_frequencies": "SNPs with allele frequencies {}",
    "ld": "linkage disequilibrium {}",
    "haplotypes": "haplotype frequencies {}",
    "panel": "the haplotype frequencies of the reference panel {}{chromosomes}",
    "panel_samples": "the people of {}",
    "snps": "{snp_count}SNPs {}",
    "min_allele_frequency": "a minor allele frequency of at least {}{in_range}",
    "inbreeding": "an inbreeding coefficient of {}",
    "subpopulation_frequencies": "a second subpopulation with the haplotype frequencies {}",
    "subpopulation_share": "a share of {} in that subpopulation",
    "regions": "{} independent region(s)",
    "haplotypes_per_region": "equally frequent haplotypes, numbering {} in each region",
    "snps_per_gene": "(one )gene(s) of {} SNPs",
    "snp_type": "SNPs of type {}",
    "snp_frequency": "a SNP frequency of {}",
    "snp_correlation": "a correlation of {} between neighbouring SNPs",
}
TRAIT = {
    "risk_haplotype": "risk haplotype {}{frequency}",
    "rule": "the rule {}",
    "markers": "a new random rule of {} marker(s) in each data set",
    "predicts": "the rule pointing at {}s",
    "penetrance": "a sensitivity and specificity of {}",
    "risk_with_rule": "a risk of {} for those who satisfy the rule",
    "risk_without_rule": "a risk of {} for the others",
    "gene_action": "{} gene action",
    "odds_ratio": "an odds ratio of {}{contrast}{conditional}",
    "relative_risk": "a relative risk of {}{contrast}",
    "additive": "an additive effect of {}{half}",
    "variance_explained": "a share of variance explained of {}",
    "dominance": "a dominance effect of {}",
    "haplotype_effects": "haplotype effects {}{scale}",
    "interaction": "an interaction of {}",
    "interaction_with": "{} as the interacting factor",
    "latent_variance": "(a )latent variance(s) of {}",
    "gene_effects": "(a )gene effect(s) of {}{per_latent}",
    "latent_covariance": "a covariance of {} between genes",
    "latent_correlation": "a correlation of {} between genes",
    "group_variance": "(a )group variance(s) of {}",
    "intercept": "an intercept of {}",
    "prevalence": "a prevalence of {}",
    "case_proportion": "an expected case proportion of {}",
    "residual_variance": "a residual variance of {}",
    "covariate_effects": "(a )standard normal covariate(s) with (an )effect(s) of {}{scale}",
    "binary_covariate_effects": "(a )binary covariate(s) with (an )effect(s) of {}{scale}",
    "binary_covariate_frequencies": "(a )share(s) of {} exposed to the binary covariate(s)",
    "subpopulation_odds_ratio": "an odds ratio of {} for the second subpopulation",
    "subpopulation_effect": "an effect of {} of the second subpopulation{scale}",
}
SAMPLE = {
    "n": "{} people{at_random}",
    "cases": "{} cases",
    "controls": "{} controls",
    "controls_per_case": "{} control(s) per case",
    "misclassification_rate": "a chance of {} that a person's status is wrong",
    "affected_controls": "a share of {} of controls who are affected",
    "missing_rate": "a missing call rate of {}",
    "genotyping_error": "a genotyping error of {} per allele",
    "untyped_snps": "the SNPs {} left untyped",
}
KEYS = POPULATION | TRAIT | SAMPLE
CONTINUING = {"panel_samples": "among", "snps": "at", "min_allele_frequency": "chosen for"}  # the clause before
KINDS = {"model": "the {} model", "outcome": "a {} trait"}  # in the short form only
MODELS = {
    "btn": "depended on how many copies of a haplotype each person carried",
    "boolean": "depended on a Boolean rule over haplotypes",
    "latent": "depended on a latent variable for each gene, which also drove the gene's SNPs",
    "genotype_groups": "depended on a random effect for each multi-SNP genotype of a gene",
}
CONTRASTS = {"additive": "per copy", "dominant": "for carriers", "recessive": "for two copies"}

METHODS = {
    "btn": "a likelihood-ratio test of the copies of one risk haplotype, allowing for unknown phase",
    "haba": "a search for a Boolean rule over haplotypes",
    "sem": "a structural equation model with a latent variable for each gene",
    "mem": "a mixed model with a random effect for each multi-SNP genotype",
    "cart_bn": "a tree for each gene, then a Bayesian network",
    "haplotype_em": "haplotype frequencies and linkage disequilibrium by EM, without the trait",
    "haplotype_score": "the global score test of haplotypes",
    "haplotype_glm": "regression on all common haplotypes",
    "single_snp": "the best single-SNP test, corrected for the SNPs tried",
}
_LATENT = '"Latent variable modeling paradigms for genotype-trait association studies" (Biom J, 2011)'
SOURCES = {
    "btn": '"Mapping Nucleotide Sequences that Encode Complex Binary Disease Traits with HapMap"',
    "haba": "Haplotype Association based on Boolean Algebra (Journal of Human Genetics 2007)",
    **dict.fromkeys(("sem", "mem", "cart_bn"), _LATENT),
    "haplotype_score": "Schaid and others (American Journal of Human Genetics 70:425)",
    "haplotype_glm": "haplo.glm of the R package haplo.stats",
}
# What else a method does, unless the study sets one of these options.
BY_DEFAULT = {
    "btn": ("it picks that haplotype from the data, and its p-value allows for the pick", {"risk_haplotype", "adjust"})
}
