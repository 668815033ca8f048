"""Failures whose text is written for the user. Any other exception is a bug, and its text stays in the log."""


class TriageError(Exception):
    """Names the bad value and the remedy."""


class ServiceError(TriageError):
    """An outside service gave no usable answer. Never to be stored as an empty one."""


class Collapsed(TriageError):
    """Training ended in a model that tells no articles apart."""
