"""The surface of arXiv 2508.05813: sampled points, joined to their nearest neighbours."""
