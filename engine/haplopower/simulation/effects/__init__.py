"""From genotypes to genetic values, each effect with its truth and its null."""
