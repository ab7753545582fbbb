"""Reading measurements: listings, samples for pages, and their summaries."""
