"""The statistics that pages draw: a sample of results in, a `model.statistics` record out.

A sample is a frame of `time`, `node`, `value` and `weight`, with `context.KEY` columns as needed.
It stands for all results of a `Selection`, and `weighted.median` is what any page calls its median.
"""
