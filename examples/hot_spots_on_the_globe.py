"""Hot spots among made-up sightings, in degrees and metres. One straddles the date line and one the pole."""

import numpy as np

from surefit import DBSCAN

rng = np.random.default_rng(0)
spots = {
    "Greenwich": rng.normal([51.48, 0], 0.02, (300, 2)),
    "Taveuni": rng.normal([-16.8, 180], 0.02, (300, 2)),
    "North Pole": np.c_[90 - rng.rayleigh(0.02, 300), rng.uniform(-180, 180, 300)],
    "elsewhere": rng.uniform([-60, -180], [60, 180], (100_000, 2)),
}
X = np.concatenate(list(spots.values()))
X[:, 1] = (X[:, 1] + 180) % 360 - 180

model = DBSCAN(eps=5000, min_samples=10, metric="great_circle").fit(X)
print(f"{model.n_clusters_} hot spots; {np.mean(model.labels_ == -1):.1%} of {len(X):,} sightings are noise.")
for name, points in spots.items():
    print(f"  {name}: labelled {np.unique(model.predict(points)).tolist()}")

towns = [[51.51, -0.13], [51.75, -1.26]]
print("Kilometres from a hot spot, for London and Oxford:", (model.anomaly_score(towns) / 1000).round(1))
