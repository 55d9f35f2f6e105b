"""The doors to the jobs: the command line, and the worker process that serves Blender."""
