"""Hungarian matching, in plain Python so that the package needs no SciPy."""

from __future__ import annotations

import math


def assign(cost: list[list[float]]) -> list[int]:
    """A different column for each row, at the least total cost. Costs are finite, and rows no more than columns.

    Rows join one at a time, each by the cheapest chain of reassignments. Prices on rows and columns keep every
    reduced cost non-negative, so Dijkstra's search finds that chain.
    """
    columns = range(len(cost[0]) if cost else 0)
    row_price = [0.0] * len(cost)
    column_price = [0.0] * len(columns)
    column_of = [-1] * len(cost)  # -1 is for unassigned.
    row_of = [-1] * len(columns)
    for new_row in range(len(cost)):
        distance = [math.inf] * len(columns)
        reached_from = [-1] * len(columns)
        unvisited = list(columns)
        visited = []
        row = new_row
        length = 0.0
        while row >= 0:
            for column in unvisited:
                through_row = length + cost[row][column] - row_price[row] - column_price[column]
                if through_row < distance[column]:
                    distance[column] = through_row
                    reached_from[column] = row
            nearest = min(unvisited, key=distance.__getitem__)
            unvisited.remove(nearest)
            visited.append(nearest)
            row = row_of[nearest]
            length = distance[nearest]

        row_price[new_row] += length
        for column in visited[:-1]:
            row_price[row_of[column]] += length - distance[column]
            column_price[column] -= length - distance[column]

        # Walk the chain back from the free column at its end, moving each row to its new column.
        column = visited[-1]
        while column >= 0:
            row = reached_from[column]
            vacated = column_of[row]
            row_of[column] = row
            column_of[row] = column
            column = vacated
    return column_of
