"""Choosing the tag bias from the dev set's score at each point of a grid."""

from collections.abc import Mapping


def best_bias(values: Mapping[float, float]) -> float | None:
    """The lowest of those that score best."""
    return max(sorted(values), key=values.__getitem__, default=None)


def beyond_grid(values: Mapping[float, float]) -> list[float]:
    """If an end of the grid beats all its other points, the next point past that end, at the same step."""
    grid = sorted(values)
    ends = ((grid[0], grid[1]), (grid[-1], grid[-2])) if len(grid) > 1 else ()
    return [
        round(end + (end - neighbour), 9)
        for end, neighbour in ends
        if all(values[end] > values[other] for other in grid if other != end)
    ]
