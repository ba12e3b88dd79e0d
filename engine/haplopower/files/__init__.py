"""Reading and writing genotype files and tables."""
