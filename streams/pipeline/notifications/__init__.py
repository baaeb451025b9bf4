"""Tells people and programs how loads have ended."""
