"""Image-based Gaussian splatting (Nguyen et al., arXiv 2511.14357): detail from the nearest photos."""
