"""What the stages are doing: counters, heartbeats, health, and the status that sums them up."""
