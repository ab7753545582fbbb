"""The jobs of each machine's batch system."""
