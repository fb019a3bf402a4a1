"""Each command, as a whole process, beside the pandas and scikit-learn script that does the same job."""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.datasets import public
from benchmarks.row import OURS, Row, Standard
from benchmarks.sweep.estimators import TIE

FOLDER = Path(tempfile.gettempdir(), "surefit-benchmarks")

READ = "import sys, pandas as pd\ntable = pd.read_csv(sys.argv[1], na_values=' ')\n"
ENCODE = """
import joblib, numpy as np
from sklearn import metrics
from sklearn.compose import make_column_selector as kind, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
folds = KFold(5, shuffle=True, random_state=0)
encoding = make_column_transformer(
    (make_pipeline(SimpleImputer(), StandardScaler()), kind(dtype_include="number")),
    (OneHotEncoder(drop="first", handle_unknown="ignore"), kind(dtype_exclude="number")),
    sparse_threshold=0,
)
"""
LINEAR = """
from sklearn.linear_model import LinearRegression
y, model = table.pop("median_house_value"), make_pipeline(encoding, LinearRegression())
print(metrics.r2_score(y, cross_val_predict(model, table, y, cv=folds)))
joblib.dump(model.fit(table, y), "housing.joblib")
"""
LOGISTIC = """
from sklearn.linear_model import LogisticRegression
y, X = table.pop("Churn"), table.drop(columns="customerID")
model = make_pipeline(encoding, LogisticRegression())
print(metrics.roc_auc_score(y, cross_val_predict(model, X, y, cv=folds, method="predict_proba")[:, 1]))
joblib.dump(model.fit(X, y), "churn.joblib")
"""
SVM = """
from sklearn.calibration import CalibratedClassifierCV
from sklearn.svm import SVC
y, grid = table.pop("Outcome"), {"svc__C": 4.0 ** np.arange(-1, 5), "svc__gamma": 4.0 ** np.arange(-2, 3) / 8}
best = GridSearchCV(make_pipeline(encoding, SVC()), grid, cv=folds).fit(table, y).best_estimator_
model = CalibratedClassifierCV(best, ensemble=False)
print(metrics.roc_auc_score(y, cross_val_predict(model, table, y, cv=folds, method="predict_proba")[:, 1]))
joblib.dump(model.fit(table, y), "pima.joblib")
"""
KMEANS = """
import joblib
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import StandardScaler
X = StandardScaler().fit_transform(table)
fits = [KMeans(k, random_state=0).fit(X) for k in range(2, 11)]
best = max(fits, key=lambda fit: silhouette_score(X, fit.labels_))
print(table.groupby(best.labels_).mean()), joblib.dump(best, "wine.joblib")
"""
DBSCAN = """
import joblib, numpy as np
from sklearn.cluster import DBSCAN
places = np.radians(table[["Latitude", "Longitude"]])
model = DBSCAN(50 / 6371, min_samples=10, metric="haversine").fit(places)
print(table.groupby(model.labels_).Latitude.agg(["size", "mean"])), joblib.dump(model, "quakes.joblib")
"""
PREDICT = """
import joblib
model = joblib.load("churn.joblib")
table.assign(prediction=model.predict(table), p=model.predict_proba(table)[:, 1]).to_csv("scored.csv")
"""
EVALUATE = """
import joblib
from sklearn import metrics
model, y = joblib.load("churn.joblib"), table.Churn
print(metrics.classification_report(y, model.predict(table)), metrics.log_loss(y, model.predict_proba(table)))
"""
INSPECT = "print(table.describe(include='all'), table.cov(numeric_only=True), table.corr(numeric_only=True))"
QUANTIZE = """
import sys, numpy as np
from PIL import Image
from sklearn.cluster import KMeans
pixels = np.asarray(Image.open(sys.argv[1]))
model = KMeans(16, random_state=0).fit(pixels.reshape(-1, 3).astype(np.float32))
image = Image.fromarray(model.labels_.reshape(pixels.shape[:2]).astype(np.uint8))
image.putpalette(model.cluster_centers_.astype(np.uint8).tobytes()), image.save("theirs.png")
"""
QLEARN = f"""
import sys; sys.path.insert(0, {str(Path(__file__).parents[2])!r})
from benchmarks.rows.reinforcement import numpy_loop, taxi
print(numpy_loop(taxi())())
"""


def flower():
    import sklearn.datasets

    return Path(sklearn.datasets.__file__).parent / "images" / "flower.jpg"


def process(*words):
    FOLDER.mkdir(exist_ok=True)
    subprocess.run([sys.executable, *map(str, words)], cwd=FOLDER, capture_output=True, check=True)


def command(words, source, script, after=None):
    """`words` has `{}` for the source. `after` is a cell that writes what this one reads."""

    def contender(library):
        def prepare(path):
            if after:
                after.contenders[library](path)()
            if library == OURS:
                return lambda: process("-m", "surefit", *(word.format(path) for word in words.split()))
            return lambda: process("-c", script, path)

        return prepare

    def path():
        return source() if callable(source) else public(source).resolve() if "/" in source else source

    name = f"surefit_{words.split()[0]} {source.__name__ if callable(source) else Path(source).stem}"
    contenders = {library: contender(library) for library in (OURS, "script")}
    return Row(name, "", TIE, path, contenders, lambda *_: None, Standard("", lambda *_: None, str))


CHURN = "tables/Telco-Customer-Churn.csv"
FIT_CHURN = command("logistic {} --target Churn -o churn --no-report", CHURN, READ + ENCODE + LOGISTIC)

CELLS = [
    command(
        "linear {} --target median_house_value -o housing --no-report",
        "tables/housing.csv",
        READ + ENCODE + LINEAR,
    ),
    FIT_CHURN,
    command("svm {} --target Outcome -o pima --no-report", "tables/diabetes.csv", READ + ENCODE + SVM),
    command(
        "kmeans {} -o wine --no-report",
        "tables/winequality-white.csv",
        READ.replace("na_values=' '", "sep=';'") + KMEANS,
    ),
    command(
        "dbscan {} --lat Latitude --lon Longitude --eps 50km --min-samples 10 -o quakes --no-report",
        "geo/earthquakes-23k.csv",
        READ + DBSCAN,
    ),
    command("qlearn {} --steps 300000 --discount 0.99", "Taxi-v4", QLEARN),
    command("predict churn.surefit {} -o scored.csv", CHURN, READ + PREDICT, FIT_CHURN),
    command("evaluate churn.surefit {}", CHURN, READ + EVALUATE, FIT_CHURN),
    command("inspect {}", "tables/housing.csv", READ + INSPECT),
    command("quantize {} -k 16 -o ours.png", flower, QUANTIZE),
]
