"""The default surface: surfels on a lattice, a coat of discs, and strokes from the picture."""
