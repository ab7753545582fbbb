"""Robust estimates, segmentation and sequential tests. Nothing here knows of nodes."""
