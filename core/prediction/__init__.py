"""Predicting Gaussians from a point cloud, with no rendering."""
