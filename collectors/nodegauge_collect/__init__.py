"""Measures a node and sends the result. The standard library alone, on Python 3.6 and later."""

__version__ = "0.2.0"
