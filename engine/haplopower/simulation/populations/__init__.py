"""Who there is: haplotype tables, panels, ancestries, and the papers' own genes and regions."""
