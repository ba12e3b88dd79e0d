"""From the predictor to the trait. An outcome calibrates its own baseline."""
