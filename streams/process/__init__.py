"""Second stage: turns a chunk into typed rows, dead letters and a tally."""
