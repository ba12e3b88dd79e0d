"""Populations, traits and samples, composed into simulators."""
