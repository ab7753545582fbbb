"""Published evaluations, each a file in `data/`, and their repetition on a machine's results."""
