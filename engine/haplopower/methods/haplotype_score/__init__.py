"""Score tests of haplotypes."""
