"""Figures, tables, the HTML report and the comparison with published values."""
