"""Joins the stages: the owner of each load, and the two ways to run."""
