"""Cluster six points that can be checked by hand, then let the data choose k for 178 wines."""

from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

from surefit import KMeans, choose_k, silhouette_score

points = [[1, 2], [1.5, 1.8], [5, 8], [8, 8], [1, 0.6], [9, 11]]
model = KMeans(2, random_state=0).fit(points)
print("labels:", model.labels_)
print("centres:", model.cluster_centers_.round(3).tolist())
print(f"inertia {model.inertia_:.2f}, silhouette {silhouette_score(points, model.labels_):.3f}")

wine = load_wine()
X = scale(wine.data)  # or proline, in the hundreds, would decide everything
choice = choose_k(X)
print(f"\n{choice}\n")

model = KMeans(choice.k, random_state=0).fit(X)
for cluster, size in enumerate(model.cluster_sizes_):
    alcohol, colour = wine.data[model.labels_ == cluster][:, [0, 9]].mean(axis=0)
    print(f"cluster {cluster}: {size} wines, alcohol {alcohol:.1f}%, colour intensity {colour:.1f}")
print("least typical wine: row", model.outlier_score(X).argmax())
