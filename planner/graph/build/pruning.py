"""Pruning dead ends from a motion graph."""

import numpy as np


def frames_on_cycles(
    clip: np.ndarray, label: np.ndarray, departures: np.ndarray, arrivals: np.ndarray
) -> np.ndarray:
    """Mark [N] the frames in each label's largest strongly connected component.

    `clip` and `label` [N] index each frame's. A frame leads to the next of its clip, and
    `departures[i]` leads to `arrivals[i]`. A label whose frames form no cycle keeps none.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    playing = np.flatnonzero(clip[1:] == clip[:-1])
    within = label[departures] == label[arrivals]
    edges = np.append(playing, departures[within]), np.append(playing + 1, arrivals[within])
    matrix = coo_array((np.ones(len(edges[0]), bool), edges), shape=(len(clip), len(clip)))
    component = connected_components(matrix, connection="strong")[1]
    sizes = np.bincount(component)[component]
    on_cycle = np.zeros(len(clip), bool)
    for each in np.unique(label):
        largest = np.argmax(sizes * (label == each))
        on_cycle |= (component == component[largest]) & (sizes > 1)
    return on_cycle


def unreachable_labels(count: int, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Find the pairs [n, 2] of `count` labels with no route from the first to the second.

    `source` and `target` are the labels that each transition joins.
    """
    reaches = np.eye(count, dtype=bool)
    reaches[source, target] = True
    return np.argwhere(~np.linalg.matrix_power(reaches, count))
