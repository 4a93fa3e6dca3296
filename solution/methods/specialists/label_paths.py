"""Labels as paths through a taxonomy, such as `Home > Kitchen > Kettles`."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_STEPS_IN_A_NAME = 3


class LabelPaths:
    def __init__(self, labels: Sequence[str]) -> None:
        from scipy.sparse import csr_matrix

        paths = list(map(_steps, labels))
        places: dict[tuple[str, ...], int] = {}
        pairs = [
            (at, places.setdefault(path[: depth + 1], len(places)))
            for at, path in enumerate(paths)
            for depth in range(len(path))
        ]
        self._branches = csr_matrix((np.ones(len(pairs), np.float32), np.transpose(pairs)))
        self._depths = np.array(list(map(len, paths)), np.float32)
        parents = {path[:depth] for path in paths for depth in range(len(path))}
        self.is_parent = np.array([path in parents for path in paths])

    def pooled(self, scores: NDArray[np.float32]) -> NDArray[np.float32]:
        """A branch's score is the sum of its labels'. A label's is the mean along its path."""
        return np.asarray(scores @ self._branches @ self._branches.T / self._depths)


def name_of(label: str, steps: int = _STEPS_IN_A_NAME) -> str:
    """A path's last steps, the most particular first."""
    return ", ".join(_steps(label)[::-1][:steps])


def distinct_names(labels: Sequence[str]) -> list[str]:
    """Twins, such as men's and women's running shoes, are named up to the step where they differ."""
    names = list(map(name_of, labels))
    for steps in range(_STEPS_IN_A_NAME + 1, max(len(_steps(label)) for label in labels) + 1):
        counts = Counter(names)
        names = [
            name if counts[name] == 1 else name_of(label, steps)
            for label, name in zip(labels, names, strict=True)
        ]
    return names


def _steps(label: str) -> tuple[str, ...]:
    return tuple(step.strip() for step in label.split(">"))
