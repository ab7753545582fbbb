"""Bytes in, measurements out. The worker and the command line share this one normalizer."""

from nodegauge.formats.jobs.entries import ZONE_KEY
from nodegauge.formats.normalizer import FORMAT_NAMES, check_hints, check_size, may_list_jobs, parse
from nodegauge.formats.parsed import Parsed
from nodegauge.formats.recipes import Recipe, load_recipes

__all__ = [
    "FORMAT_NAMES",
    "ZONE_KEY",
    "Parsed",
    "Recipe",
    "check_hints",
    "check_size",
    "load_recipes",
    "may_list_jobs",
    "parse",
]
