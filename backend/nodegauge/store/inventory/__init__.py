"""Machines, nodes and series: what there is, and what is known of each."""
