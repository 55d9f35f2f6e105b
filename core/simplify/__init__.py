"""Simplify: fewer splats that look the same. Neighbours are merged, then fitted to renders of the whole."""
