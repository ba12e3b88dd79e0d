"""The option `window` of the haplotype methods: a search of a region, a few SNPs at a time."""
