"""Regression of a trait on all common haplotypes at once."""
