"""The association methods. None of them sees the truth."""
