"""Painting a splat: filter, sample, build a surface graph, run a style network on it, bring the colours back."""
