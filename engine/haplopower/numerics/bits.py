"""Counting bits."""

import numpy as np

from haplopower.numerics.jit import inline

U = np.uint64


@inline
def popcount(word: np.uint64) -> int:
    """LLVM knows this form, and puts the processor's own instruction in its place."""
    word = word - ((word >> U(1)) & U(0x5555555555555555))
    word = (word & U(0x3333333333333333)) + ((word >> U(2)) & U(0x3333333333333333))
    word = (word + (word >> U(4))) & U(0x0F0F0F0F0F0F0F0F)
    return int(np.int64(np.multiply(word, U(0x0101010101010101)) >> U(56)))
