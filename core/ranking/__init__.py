"""The fast model that learns from every label, and the one rule that gives every score."""
