"""scikit-learn choosing among settings. Arguments: the sweep's name and the file."""

import sys
from pathlib import Path

from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier

from . import files
from .clock import Clock
from .reading import hdf5


def usps(path: Path) -> None:
    """Scores k = 1..20 on the test set."""
    clock = Clock()
    with clock.phase("read"):
        train = hdf5(path, "train/data"), hdf5(path, "train/target")
        test = hdf5(path, "test/data"), hdf5(path, "test/target")
    with clock.phase("search"):
        for k in range(1, 21):
            KNeighborsClassifier(k, n_jobs=-1).fit(*train).score(*test)
    clock.report()


def grid(path: Path) -> None:
    """Scores k = 1..50 by three distances on five folds."""
    clock = Clock()
    with clock.phase("read"):
        rows, labels = files.features(path), files.labels(path).astype(str)
    sample = [13, 38]  # the middles of the range's two halves
    search = GridSearchCV(
        KNeighborsClassifier(n_jobs=-1),
        {"n_neighbors": sample, "metric": ["euclidean", "manhattan", "chebyshev"]},
        cv=StratifiedKFold(5, shuffle=True, random_state=0),
        refit=False,
    )
    with clock.phase("search", times=50 / len(sample)):
        search.fit(rows, labels)
    clock.report(f"scaled up from k = {sample[0]} and {sample[1]}", len(sample) / 50)


if __name__ == "__main__":
    {"usps": usps, "grid": grid}[sys.argv[1]](Path(sys.argv[2]))
