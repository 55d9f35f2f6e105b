"""Refine: optimizing a painted splat's colours and shapes, so that its renders have the painting's marks."""
