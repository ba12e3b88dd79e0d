"""Haplotype frequencies and LD by EM."""
