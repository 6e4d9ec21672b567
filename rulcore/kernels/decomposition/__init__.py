"""EMD and its ensemble forms, and choosing among their modes."""
