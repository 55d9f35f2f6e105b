"""Training a splat: read a capture, make a start, then draw, compare, update and densify."""
