"""Importance sampling of null data sets, as derived in docs/tails.md."""
