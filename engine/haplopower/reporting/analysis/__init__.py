"""Showing the analysis of a real data set: text tables, tidy tables, figures and the report."""
