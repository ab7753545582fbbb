"""Searching ten million batch jobs."""
