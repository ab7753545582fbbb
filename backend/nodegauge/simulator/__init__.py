"""Seeded machines with planted faults, for the demo, the tests and the scores."""

from nodegauge.simulator.demo import demo_tables

__all__ = ["demo_tables"]
