"""Who gets into a data set, and what is then recorded of them."""
