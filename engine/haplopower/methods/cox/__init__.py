"""Cox regression with Efron's ties, and each method's kernel for a survival trait. docs/survival.md has the tests."""
