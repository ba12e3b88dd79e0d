"""`burden`, `skat`, `skat_o` and `acat`: tests of all the variants of a gene. docs/genes.md derives them."""
