"""Failures that a user can act on, and the log for what does not stop the work."""

import logging

log = logging.getLogger("cvcl")


class Error(Exception):
    """A failure whose message names the cause and, where there is one, the remedy."""


class UsageError(Error, ValueError):
    """An argument or a setting that cannot be used."""
