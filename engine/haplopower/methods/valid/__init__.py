"""The score test behind every default p-value of a regression. docs/validity.md derives it."""
