"""One SNP at a time, on the people typed at it, and the best of them allowing for the rest."""
