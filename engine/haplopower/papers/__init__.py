"""One module for each paper, which regenerates its tables and figures."""
