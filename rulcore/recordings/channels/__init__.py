"""The channels of a recording: which columns or files hold them, at what rate and in what units."""
