"""The benchmark of initializers and densifiers (arXiv 2603.20714), on any capture."""
