"""Why a fit gave no result: the statuses that several methods have, in words."""

CAUSES = {
    "too_few_people": "too few people have the data for a model of this size",
    "constant_trait": "the trait is constant, or there is no event, among the people with calls here",
    "collinear_covariates": "a covariate is constant, or a combination of the others, among the people with calls here",
    "covariates_give_trait": "the covariates alone give the trait exactly, or tell every case from every control",
    "covariates_give_genotypes": "the genotypes do not vary once the covariates are allowed for",
    "uncalled_snp": "a SNP has no call at all; leave it out",
    "not_phased": "there are too many possible haplotype pairs; use fewer SNPs, or SNPs with fewer missing calls",
    "no_variation": "the SNPs do not vary",
    "haplotype_absent": "a haplotype that the options name does not occur",
    "not_converged": "the fit did not converge",
}
