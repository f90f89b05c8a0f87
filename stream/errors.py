"""Failures of the world outside, as opposed to bad input (`ensemble.errors.InputError`)."""


class ServiceError(RuntimeError):
    """A broker, remote service or disk failed. The message names the cause and the remedy."""
