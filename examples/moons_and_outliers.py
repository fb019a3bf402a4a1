"""DBSCAN separates two interleaved moons, and says which new points belong to neither."""

import numpy as np
from sklearn.datasets import make_moons

from surefit import DBSCAN, choose_eps

X, _ = make_moons(200, noise=0.05, random_state=0)

choice = choose_eps(X, min_samples=10)
print("The clustering is stable for eps from {:.2f} to {:.2f}.".format(*choice.stable_range))

model = DBSCAN(eps=0.3, min_samples=10).fit(X)
print(f"At eps 0.3: {model.n_clusters_} clusters, of {np.bincount(model.labels_).tolist()} points.")
for kind in ("core", "border", "noise"):
    print(f"  {np.sum(model.point_types_ == kind):3} {kind}")

new = [[0.0, 1.0], [1.0, -0.5], [2.0, 1.5]]
for point, label, score in zip(new, model.predict(new), model.anomaly_score(new), strict=True):
    print(f"{point}: {'noise' if label == -1 else f'cluster {label}'}, {score:.2f} from a core point")
