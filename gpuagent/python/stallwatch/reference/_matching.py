"""Hungarian matching, in plain Python so that the package needs no SciPy."""

from __future__ import annotations

import math


def assign(cost: list[list[float]]) -> list[int]:
    """A different column for each row, at the least total cost. Costs are finite, and rows no more than columns.

    Rows join one at a time, each by the cheapest chain of reassignments. Prices on rows and columns keep every
    reduced cost non-negative, so Dijkstra's search finds that chain.
    """
    columns = range(len(cost[0]) if cost else 0)
    row_price, column_price = [0.0] * len(cost), [0.0] * len(columns)
    column_of, row_of = [-1] * len(cost), [-1] * len(columns)
    for new_row in range(len(cost)):
        distance, reached_from = [math.inf] * len(columns), [-1] * len(columns)
        unvisited, visited = list(columns), []
        row, length = new_row, 0.0
        while row >= 0:
            for column in unvisited:
                through_row = length + cost[row][column] - row_price[row] - column_price[column]
                if through_row < distance[column]:
                    distance[column], reached_from[column] = through_row, row
            nearest = min(unvisited, key=distance.__getitem__)
            unvisited.remove(nearest)
            visited.append(nearest)
            row, length = row_of[nearest], distance[nearest]

        row_price[new_row] += length
        for column in visited[:-1]:
            row_price[row_of[column]] += length - distance[column]
            column_price[column] -= length - distance[column]

        column = visited[-1]
        while column >= 0:
            row = row_of[column] = reached_from[column]
            column_of[row], column = column, column_of[row]
    return column_of
