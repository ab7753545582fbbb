"""The suites that a campaign can run."""

# The collector's suites, and the minutes that a job asks for each run of one. Several times what
# a run takes, and still short enough to backfill.
SUITE_MINUTES = {"quick": 5, "canary": 5, "node": 15, "network": 15, "io": 15, "full": 45}
SUITE_MINUTES |= dict.fromkeys(["theta", "cori-mpi", "cori-io", "maia"], 45)
SUITE_MINUTES |= dict.fromkeys(["memory-parts", "core-parts"], 5)
