"""Keeping only the frames from which motion can go on for ever."""

import numpy as np


def lasting_frames(
    clip: np.ndarray, label: np.ndarray, departures: np.ndarray, arrivals: np.ndarray
) -> np.ndarray:
    """[N] bool: for each label, the largest strongly connected component of its own frames.

    `clip` and `label` [N] number each frame's. A frame leads to the next of its clip, and each of
    `departures` to its one of `arrivals`. A label whose frames form no cycle keeps none.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    playing = np.flatnonzero(clip[1:] == clip[:-1])
    within = label[departures] == label[arrivals]
    edges = np.append(playing, departures[within]), np.append(playing + 1, arrivals[within])
    matrix = coo_array((np.ones(len(edges[0]), bool), edges), shape=(len(clip), len(clip)))
    component = connected_components(matrix, connection="strong")[1]
    sizes = np.bincount(component)[component]
    lasting = np.zeros(len(clip), bool)
    for each in np.unique(label):
        largest = np.argmax(sizes * (label == each))
        lasting |= (component == component[largest]) & (sizes > 1)
    return lasting


def unreachable_labels(count: int, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The pairs [n, 2] of labels with no way from the first to the second, given the labels that
    each transition joins."""
    reaches = np.eye(count, dtype=bool)
    reaches[source, target] = True
    return np.argwhere(~np.linalg.matrix_power(reaches, count))
