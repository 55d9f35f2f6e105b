"""The style networks, their weights, and the domains that they run on."""
