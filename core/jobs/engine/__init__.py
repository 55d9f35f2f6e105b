"""The engine: the worker process that serves Blender, its client, its tasks and its installer."""
