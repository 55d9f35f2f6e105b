"""Patch synthesis: the surface is covered, coarse to fine, with the pieces of the picture that suit it."""
