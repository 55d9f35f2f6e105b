"""Meshes: sampling one into splats, and baking painted splats into its texture."""
