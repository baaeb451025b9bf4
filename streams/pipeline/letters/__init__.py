"""Dead letters: looked at, fixed, replayed, exported and discarded."""
