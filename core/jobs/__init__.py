"""The interfaces to the jobs: the command line, batches, and the engine that serves Blender."""
