"""`make chaos`: faults at random moments under a steady flow, and a check of what arrived."""
