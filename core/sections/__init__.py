"""Divides abstracts into background, objective, methods, results and conclusions."""
