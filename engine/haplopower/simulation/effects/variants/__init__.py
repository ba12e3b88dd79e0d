"""The effect of causal variants, which may be drawn anew for each replicate."""
