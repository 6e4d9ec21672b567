"""The survival model, which is the default."""
