"""Binary trait nucleotides: one risk haplotype against the rest, in a mixture logistic model."""
