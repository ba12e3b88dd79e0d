"""Compiled basics: the JIT policy, random streams, small linear algebra and special functions."""
