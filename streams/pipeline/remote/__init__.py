"""Input that a route fetches for itself, from a connection and on a schedule."""
