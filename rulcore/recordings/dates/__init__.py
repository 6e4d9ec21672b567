"""Dates and times of day as people write them, in names and in tables."""
