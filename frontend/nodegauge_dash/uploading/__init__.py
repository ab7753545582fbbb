"""The parts of the page /uploads."""
