"""What every other part builds on: a bearing, its facts, errors, and safe files."""
