import csv
import io
import json
import sys
from pathlib import Path

import polars as pl
import pytest

import surefit
from surefit.cli import bars, fitting, progress
from surefit.compute import progress as work

FITS = [
    "linear shops.csv --target sales",
    "linear --ridge shops.csv --target sales",
    "linear shops.csv -t sales --solver gd --ridge 2",
    "logistic shops.csv --target open --positive no --cost-fp 2 --cost-fn 1",
    "logistic shops.csv --target kind",
    "svm shops.csv --target last -C 1",
    "kmeans shops.csv",
    "dbscan shops.csv --eps 0.5",
]


def files():
    return sorted(path.name for path in Path().iterdir())


def rows(text, delimiter=","):
    return list(csv.reader(io.StringIO(text), delimiter=delimiter))


@pytest.mark.parametrize("command", FITS)
def test_each_model_is_fitted_saved_applied_scored_and_shown(run, command):
    fit = run(f"{command} -o m --no-report")
    assert fit.status == 0
    assert fit.out.endswith("Wrote the model: m.surefit\n")
    assert len(fit.out.splitlines()) < 60
    assert files() == ["m.surefit", "shops.csv"]

    predicted = run("predict m.surefit shops.csv --strict")
    header, *body = rows(predicted.out)
    assert predicted.status == 0
    assert header[:6] == ["id", "area", "kind", "sales", "open", "prediction"]
    original = rows(Path("shops.csv").read_text(encoding="utf-8").replace("=1+1", "'=1+1"), ";")[1:]
    assert [row[:5] for row in body] == original
    assert len(header) > 6

    assert json.loads(run("evaluate m.surefit shops.csv --json").out)["numbers"]["rows"] == 60
    shown = run("inspect m.surefit --full")
    assert fit.out.splitlines()[2] in shown.out
    assert "\x1b" not in fit.out + shown.out


def test_users_text_is_printed_as_typed(run):
    out = run("inspect shops.csv").out + run("kmeans shops.csv -k 2").out
    assert out.count("[bold]") >= 2
    assert "=1+1" in out
    assert "\\x1b[2Jcafé" in out
    assert "\x1b" not in out


def test_json_is_one_object_and_repeats_exactly(run):
    first, second = (run("logistic shops.csv -t open --json -o m.surefit --no-report").out for _ in range(2))
    findings = json.loads(first)
    assert first == second
    assert findings["files"] == {"model": "m.surefit"}
    assert sum(map(sum, findings["numbers"]["confusion"])) == 60


@pytest.mark.parametrize(
    "features", ["--features area,sales", "--features AREA sales", "--features 2 --features 4"]
)
def test_kmeans_writes_the_table_back_with_its_clusters(run, features):
    result = run(f"kmeans shops.csv -k 2 {features} --labels out.xlsx --json")
    assert [row[0] for row in json.loads(result.out)["exhibits"]["Means by cluster"]["rows"]] == [
        "area",
        "sales",
    ]
    table = pl.read_excel("out.xlsx")
    assert table.columns[-1] == "cluster"
    assert table.row(7)[:3:2] == ("007", "=1+1")
    assert set(table["cluster"]) == {0, 1}


def test_strict_names_the_changes_and_writes_nothing(run):
    run("linear shops.csv -t sales -o m --no-report")
    Path("new.csv").write_text(
        "open,kind,area,sales\n" + "".join(f"no,kiosk,{9000 + i},1\n" for i in range(30))
    )
    strict = run("predict m.surefit new.csv -o out.csv --strict")
    assert strict.status == 3
    assert '"kiosk"' in strict.err
    assert '"area" has shifted' in strict.err
    assert "out.csv" not in files()
    assert run("evaluate m.surefit new.csv --strict").status == 3
    lenient = run("predict m.surefit new.csv -o out.csv --json")
    assert lenient.status == 0
    assert not json.loads(lenient.out)["passed"]
    assert pl.read_csv("out.csv").height == 30


def test_standard_input_and_reading_options(run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"1|2\n2|4\n3|5\n4|4\n5|5\n6|-9\n")))
    assert "y = 2.2 + 0.6 × x" in run("linear - --names x,y --sep | --na -9 --target y").out


def test_a_large_file_is_read_ahead_with_the_same_result(run, monkeypatch):
    usual = run("linear shops.csv -t sales --na [bold] --json").out
    monkeypatch.setattr(fitting, "_READ_AHEAD_BYTES", 0)
    assert run("linear shops.csv -t sales --na [bold] --json").out == usual


def test_a_policy_is_learned_saved_and_applied(run):
    assert "→ → → → → G" in run("qlearn gridworld --steps 200000 -o walk --no-report").out
    Path("where.csv").write_text('square\n"(0, 4)"\n')
    assert rows(run("predict walk.surefit where.csv").out)[1][:2] == ["(0, 4)", "right"]
    assert "optimal" in run("evaluate walk.surefit gridworld").out
    assert "↑" in run("inspect walk.surefit").out


def test_places_go_out_as_geojson(run):
    Path("stops.csv").write_text("lat,lon\n" + "".join(f"51.50{i},-0.1\n" for i in range(6)))
    assert run("dbscan stops.csv --lat lat --lon lon --eps 500m --geojson out.geojson").status == 0
    assert json.loads(Path("out.geojson").read_text())["features"][0]["properties"]["rows"] == 6


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("linear absent.csv -t y", "cannot read absent.csv"),
        ("linear shops.csv -t salse", 'did you mean "sales"'),
        ("linear shops.csv -t open", "use logistic"),
        ("linear shops.csv -t sales -o out.csv", "--labels"),
        ("linear shops.csv -t sales -o nowhere/m", "no folder"),
        ("linear shops.csv -t sales --solver gd --learning-rate 50", "--learning-rate"),
        ("kmeans shops.csv -k 61", "60 rows"),
        ("kmeans shops.csv -k 0", "-k must be"),
        ("kmeans shops.csv --seed -1", "--seed"),
        ("kmeans shops.csv --labels ./shops.csv", "overwrite the input"),
        ("kmeans shops.csv --labels out.pdf", ".xlsx"),
        ("kmeans shops.csv --numeric open", "line 2"),
        ("dbscan shops.csv --geojson out.json", "--lat"),
        ("svm shops.csv -t open --kernel wavy", "--kernel"),
        ("qlearn thermostat --log", "for a table"),
        ("qlearn thermostaat", "thermostat"),
        ("predict shops.csv shops.csv", "not a surefit model"),
        ("quantize shops.csv -o out.png", "not an image"),
        ("quantize shops.csv -o out.jpg", ".png"),
        ("demo trees", "kmeans"),
    ],
)
def test_bad_input_exits_2_with_one_line_and_no_file(run, command, words):
    before = Path("shops.csv").read_bytes()
    status, out, err = run(command)
    errors = [line for line in err.splitlines() if line != progress.COMPILING]
    assert (status, out, len(errors)) == (2, "", 1)
    assert words in errors[0]
    assert files() == ["shops.csv"]
    assert Path("shops.csv").read_bytes() == before


def test_an_unknown_option_exits_2(run):
    assert run("kmeans shops.csv --clusters 3").status == 2
    assert run("--version").out == f"surefit {surefit.__version__}\n"


def test_a_bare_demo_is_k_means_and_ends_with_its_report(run):
    result = run("demo")
    assert result.status == 0
    assert "divided into 3 clusters" in result.out
    assert "surefit kmeans surefit-demo/wine.csv" in Path(result.out.split()[-1]).read_text(encoding="utf-8")
    assert files() == ["shops.csv", "surefit-demo"]


@pytest.mark.parametrize("name", ["linear", "logistic", "svm", "dbscan", "qlearn", "quantize"])
def test_each_demo_runs(run, name, monkeypatch):
    reported = []
    monkeypatch.setattr(
        "surefit.cli.fitting.write_report", lambda study, path, command: reported.append(study.method)
    )
    result = run(f"demo {name}")
    assert result.status == 0
    assert reported == [name]
    assert result.out.endswith(f"surefit-demo/{name}.html\n")


@pytest.mark.parametrize("terminal", [False, True])
def test_compiling_is_announced_once_and_long_work_shows(capsys, monkeypatch, terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "_LINE_EVERY_SECONDS", 0)
    monkeypatch.setattr(bars, "_BAR_AFTER_SECONDS", -1)
    with progress.showing_progress(), work.task("[b]Sorting", 4) as update:
        update(1, "")
        work.compiling()
        work.compiling()
    out, err = capsys.readouterr()
    assert out == ""
    assert err.count("Compiling") == 1
    assert "[b]Sorting" in err
