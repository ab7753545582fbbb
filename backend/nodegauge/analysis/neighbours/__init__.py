"""Who caused a spell of contention: the jobs that ran, their applications, and the clock."""
