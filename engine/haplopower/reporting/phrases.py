"""How the methods read in a sentence."""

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
