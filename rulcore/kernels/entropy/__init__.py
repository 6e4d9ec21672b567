"""The entropy measures, and the counting that they share."""
