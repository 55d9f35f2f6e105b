"""The Blender adapter: point clouds, node trees, materials, cameras and properties."""
