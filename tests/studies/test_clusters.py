import json

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from sklearn.cluster import DBSCAN

from surefit import studies


def test_kmeans_finds_ranks_and_describes_planted_groups(groups):
    study = studies.kmeans(groups, drop="group")
    assert study.choice.clear
    assert study.labelled["cluster"].to_list() == groups["group"].to_list()
    assert study.descriptions[1].startswith("high income")
    assert study.descriptions[2].startswith("very high visits")
    means = groups.group_by("group").mean().sort("group")
    assert study.exhibit("Means by cluster").rows[0] == pytest.approx(
        ("income", *means["income"], groups["income"].mean())
    )
    assert study.numbers["silhouette"] == pytest.approx(metrics.silhouette_score(study.X, study.labels))
    assert study.model.predict(groups).to_list() == groups["group"].to_list()


def test_noise_has_no_clear_clusters():
    study = studies.kmeans(pl.DataFrame(np.random.default_rng(0).uniform(size=(300, 2))), max_k=5)
    assert study.verdict[0].startswith("No clear clusters")


def test_categories_are_described_and_gaps_stay_out_of_the_means(groups):
    frame = groups.with_columns(
        groups["income"].clone().scatter([0, 1, 2], None),
        group=pl.when(group=2).then(pl.lit("web")).otherwise(pl.lit("shop")),
    )
    study = studies.kmeans(frame, 3)
    assert "group = web (100%)" in study.descriptions[2]
    means = study.labelled.group_by("cluster").agg(pl.col("income").mean()).sort("cluster")["income"]
    assert study.exhibit("Means by cluster").rows[0][1:4] == pytest.approx(tuple(means))


def test_an_outlier_is_listed_with_its_row_and_column(groups):
    study = studies.kmeans(groups.with_columns(groups["visits"].clone().scatter(17, 3.5)), 3, drop="group")
    row, _, score, why = study.exhibit("Outliers").rows[0]
    assert (row, why) == ("18", "visits = 3.5")
    assert score > 3


def test_unscaled_columns_and_too_few_distinct_rows_warn(groups):
    assert '"income" holds 100% of the variance' in studies.kmeans(groups, 2, scale=False).warnings[0]
    assert "only 2 distinct rows" in studies.kmeans(pl.DataFrame({"a": [1, 5] * 9}), 3).warnings[0]


def test_red_wine_reaches_the_known_inertia(data):
    study = studies.kmeans(data / "tables/winequality-red.csv", 2, drop="quality")
    assert study.numbers["inertia"] == pytest.approx(14330.12, rel=1e-3)


def test_dbscan_scales_columns_and_sets_categories_aside(groups):
    study = studies.dbscan(groups.with_columns(group=pl.Series(["a", "b"] * 90)), 0.4)
    assert metrics.adjusted_rand_score(study.labels, DBSCAN(eps=0.4).fit(study.X).labels_) == 1
    assert study.X.shape[1] == 2
    assert 'Set aside "group"' in study.notes[0]
    clustered = study.labels >= 0
    np.testing.assert_array_equal(study.labels[clustered], groups["group"].to_numpy()[clustered])
    assert studies.dbscan(groups, drop="group").numbers["clusters"] == 3


@pytest.fixture
def ships():
    """Five places near Greenwich, ten astride the date line, one far away and one unknown."""
    lon = [0, 0.001, 0.002, -0.001, -0.002, *[179.999, -179.999] * 5, 90, None]
    return pl.DataFrame({"Longitude": lon, "Latitude": [51.0] * 5 + [-17.0] * 10 + [0.0, 3.0]}, strict=False)


def test_places_cluster_across_the_date_line(ships, tmp_path):
    study = studies.dbscan(ships, "0.5 km", lat="latitude", lon=1)
    expected = [1] * 5 + [0] * 10 + [-1, None]
    assert study.labelled["cluster"].to_list() == expected
    assert "Left out 1 row" in study.warnings[0]
    np.testing.assert_allclose(np.abs(study.centres), [[17, 180], [51, 0]], atol=1e-6)
    assert study.exhibit("Clusters").rows[0][-1] == pytest.approx(0.1112 * np.cos(np.radians(17)), rel=1e-3)
    found = studies.predict(study, ships)
    assert found.added["prediction"].to_list() == expected
    assert not found.passed

    studies.write_geojson(study, tmp_path / "ships.geojson")
    features = json.loads((tmp_path / "ships.geojson").read_text())["features"]
    assert [feature["properties"]["cluster"] for feature in features] == [0, 1, *expected[:-1]]
    assert features[1]["geometry"]["coordinates"] == pytest.approx([0, 51], abs=1e-6)


def test_coordinates_used_as_plain_numbers_warn(ships):
    assert '--lat "Latitude" --lon "Longitude"' in studies.dbscan(ships, 0.5).warnings[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"eps": 500, "lat": 2, "lon": 1}, "such as 500m"),
        ({"eps": "500m"}, "needs --lat and --lon"),
        ({"eps": "500m", "lat": 2}, "go together"),
        ({"eps": "500m", "lat": 1, "lon": 2}, r"row 6.*swapped"),
        ({"eps": "500m", "lat": 2, "lon": 1, "features": "Latitude"}, "leave out --features"),
        ({"eps": 1, "min_samples": 50}, "fewer than --min-samples"),
        ({"eps": 0}, "--eps"),
    ],
)
def test_bad_places_are_named(ships, options, message):
    with pytest.raises(ValueError, match=message):
        studies.dbscan(ships, **options)
