"""The data types, haplotype pools, linkage disequilibrium and phasing."""
