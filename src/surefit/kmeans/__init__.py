"""k-means clustering, and the everyday jobs that it does."""

from surefit.kmeans.choose import KChoice, choose_k
from surefit.kmeans.kmeans import KMeans
from surefit.kmeans.lookup import ClusterIndex, stratified_sample
from surefit.kmeans.minibatch import MiniBatchKMeans
from surefit.kmeans.quantize import Quantized, quantize_image

__all__ = [
    "ClusterIndex",
    "KChoice",
    "KMeans",
    "MiniBatchKMeans",
    "Quantized",
    "choose_k",
    "quantize_image",
    "stratified_sample",
]
