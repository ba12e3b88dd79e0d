"""A tree for each gene, and a Bayesian network of the trees' leaves and the trait."""
