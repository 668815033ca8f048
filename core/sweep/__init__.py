"""Scoring all of PubMed from NLM's baseline and update files."""
