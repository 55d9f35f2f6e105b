"""Where a splat is seen from. Strokes have a size on the screen, so the coat and Refine both need to know."""
