"""Inspecting a splat (after Wang et al., arXiv 2602.08909)."""
