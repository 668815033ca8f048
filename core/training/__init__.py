"""Slow models in a project's life: training, comparing, installing and caching them."""
