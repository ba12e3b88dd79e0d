"""HABA: Boolean rules over haplotype markers that tell cases from controls."""
