"""The mixed model: a random effect for each genotype group of each gene."""
