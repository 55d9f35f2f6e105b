"""Many splats, styles and settings from one job file."""
