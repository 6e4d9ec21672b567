"""When snapshots count as equally long."""

LENGTH_TOLERANCE = 0.02
"""A logger that stops on a timer never gives quite equal lengths. A larger shortfall is a file that was cut off."""


def similar_length(length: int, usual: int) -> bool:
    return abs(length - usual) <= LENGTH_TOLERANCE * max(length, usual)
