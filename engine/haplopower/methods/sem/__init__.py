"""The structural equation model: a latent variable for each gene, fitted by weighted least squares."""
