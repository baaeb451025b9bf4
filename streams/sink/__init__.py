"""Third stage: stores rows, dead letters and tallies, each exactly once."""
