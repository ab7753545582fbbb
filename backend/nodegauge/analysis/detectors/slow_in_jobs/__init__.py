"""Nodes that slow the jobs that they are in."""
