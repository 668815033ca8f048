"""Classifiers that share one interface."""
