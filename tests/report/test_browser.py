"""The page as a reader meets it. Each visit also checks that nothing is logged and nothing is requested."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix

from surefit.report import render
from surefit.studies import Exhibit
from tests.report.browsing import Visit
from tests.report.examples import AWKWARD, KINDS, TWO_CLASSES, page, study


def shown_counts(page):
    return [int(page.locator(f"#{cell}").inner_text().replace(",", "")) for cell in ("tn", "fp", "fn", "tp")]


def counts_at(threshold):
    fitted = study("logistic")
    return confusion_matrix(fitted.y, fitted.probabilities[:, 1] >= threshold).ravel().tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_no_label_overlaps_or_is_clipped(kind, visit):
    opened = visit(page(kind))
    assert opened.texts("figure text")
    assert opened.flaws() == []


def test_the_checks_would_notice_a_flaw_a_request_and_an_error(browser, tmp_path):
    (path := tmp_path / "faulty.html").write_text(
        '<img src="absent.png"><script>fail()</script><figure><svg aria-label="f" width="50" height="50">'
        '<text y="20">ab</text><text y="22">cd</text><text x="45" y="45">ef</text></svg></figure>'
    )
    opened = Visit(browser, path)
    assert opened.flaws() == ['f: "cd" overlaps "ab"', 'f: "ef" is clipped']
    assert opened.requests == [(tmp_path / "absent.png").as_uri()]
    assert "fail is not defined" in opened.complaints


def test_the_slider_starts_at_the_saved_threshold_and_counts_held_out_rows(visit):
    opened = visit(page("logistic")).page
    assert opened.locator("#at").inner_text() == "0.2857"
    assert shown_counts(opened) == study("logistic").confusion.ravel().tolist()
    for step, threshold in ((1, 0.001), (100, 0.1), (501, 0.5), (1000, 0.999)):
        opened.locator("#threshold").fill(str(step))
        _, fp, fn, tp = counts_at(threshold)
        assert opened.locator("#at").inner_text() == str(threshold)
        assert shown_counts(opened) == counts_at(threshold)
        assert opened.locator("#cost").inner_text() == f"{2 * fp + 5 * fn:,}"
        assert opened.locator("#recall").inner_text() == f"{tp / (tp + fn):.1%}"
    opened.locator("#saved").click()
    opened.locator("#threshold").press("ArrowRight")
    assert opened.locator("#option").inner_text() == "--threshold 0.286"


def test_new_costs_lead_to_the_cheapest_threshold(visit):
    opened = visit(page("logistic")).page
    opened.locator("#cost-fp").fill("-1")
    assert opened.locator("#cost").inner_text() == "-"
    assert opened.locator("#cheapest").is_disabled()
    opened.locator("#cost-fp").fill("30")
    opened.locator("#cheapest").click()
    y, chances = study("logistic").y, study("logistic").probabilities[:, 1]
    flagged = chances >= np.arange(1, 1000)[:, None] / 1000
    assert opened.locator("#cost").inner_text() == f"{(30 * flagged @ (1 - y) + 5 * ~flagged @ y).min():,}"


def test_without_scripts_the_saved_counts_still_show(visit):
    opened = visit(page("logistic"), java_script_enabled=False)
    assert shown_counts(opened.page) == study("logistic").confusion.ravel().tolist()


def test_names_and_cells_appear_as_typed_in_the_page_and_the_figures(visit):
    opened = visit(page("logistic"))
    for place in ("figure text", "#data td", "#tables td"):
        assert set(AWKWARD) <= set(opened.texts(place))
    assert set(TWO_CLASSES) <= set(opened.texts("figure text"))
    assert opened.texts(".confusion thead th") == [f"predicted{name}" for name in TWO_CLASSES]
    assert (opened.page.locator("script").count(), opened.page.locator("b").count()) == (1, 4)


def test_every_sentence_of_a_study_stays_text(visit):
    text = "</title></pre></script><img src=x> (--drop <b>) & '\""
    told = {"verdict": (text,), "warnings": (text,), "notes": (text,), "columns": {text: text}}
    exhibits = (Exhibit(text, (text, text), ((text, text),), text),)
    opened = visit(render(replace(study("quantize"), title=text, exhibits=exhibits, **told), command=text))
    for place in (
        "h1",
        "#verdict p",
        "#warnings li",
        "#data li",
        "#data td",
        "#tables :is(h3, p, th, td)",
        "pre",
    ):
        assert set(opened.texts(place)) == {text}
    assert (opened.page.title(), opened.texts("#verdict code")) == (text, ["--drop"])


def test_the_animation_is_a_picture_that_loads(visit):
    assert visit(page("descent")).page.locator("figure img").evaluate("image => image.naturalWidth") > 500


def test_a_notebook_shows_the_same_report_with_a_working_slider(visit):
    frame = visit(f"<meta charset=utf-8>{study('logistic')._repr_html_()}").page.frame_locator("iframe")
    frame.locator("#threshold").fill("100")
    assert shown_counts(frame) == counts_at(0.1)
