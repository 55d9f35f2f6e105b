"""The splat renderer: project, sort into tiles, blend."""
