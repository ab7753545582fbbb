"""nodegauge: which nodes are slow, since when, and why. Only `nodegauge.client` is public."""

__version__ = "0.2.0"
