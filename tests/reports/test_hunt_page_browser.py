"""A hunt's report in Chromium. These are skipped without it or Playwright."""

import re
import shutil
import time

import pytest
from report_findings import FINDINGS, SUMMARY, UNTRUSTED, UNTRUSTED_SUMMARY, many_findings

from dga.reports.hunt_page import write_report

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
FLAGS += ["--disable-background-networking", "--disable-component-update"]
MOST_URGENT_FIRST = ["10.0.0.100", "10.0.0.9", "10.0.0.10"]

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


@pytest.fixture
def open_report(browser, tmp_path):
    """Yield a function that opens a report. Afterwards, check that no page made a request or had an error."""
    events, path = [], tmp_path / "report.html"

    def open_report(findings=FINDINGS, summary=SUMMARY, **settings):
        write_report(path, findings, summary)
        page = browser.new_page(offline=True, **settings)
        page.on("request", lambda request: request.url == path.as_uri() or events.append(request.url))
        page.on("console", lambda message: events.append(message.text))  # such as a breach of the policy
        page.on("pageerror", lambda error: events.append(error))
        page.goto(path.as_uri())
        return page

    open_report.events = events
    yield open_report
    for context in browser.contexts:
        context.close()
    assert not events


def clients(page):
    return page.locator("#clients tr:not([hidden]) .client").all_text_contents()


def test_it_sorts_addresses_and_numbers_by_value(open_report):
    page = open_report()
    assert clients(page) == MOST_URGENT_FIRST
    header = page.locator("#clients thead")
    header.get_by_role("button", name="Client").click()
    assert clients(page) == ["10.0.0.9", "10.0.0.10", "10.0.0.100"]
    header.get_by_role("button", name="Evidence").click()
    assert clients(page) == ["10.0.0.100", "10.0.0.10", "10.0.0.9"]
    header.get_by_role("button", name="Evidence").click()
    assert clients(page) == ["10.0.0.9", "10.0.0.10", "10.0.0.100"]
    assert header.locator("[aria-sort=ascending]").all_text_contents() == ["Evidence"]


@pytest.mark.parametrize("text", ["SERVER.net", "server[.]net", "10.0.0.9", " 192.0.2.9  896c0795"])
def test_the_filter_applies_to_every_table(open_report, text):
    page = open_report()
    page.get_by_label("Filter").fill(text)
    assert clients(page) == ["10.0.0.9"]
    assert page.locator("#servers tbody th:visible").all_text_contents() == ["server[.]net"]
    assert page.locator("#clients .count").inner_text().startswith("Showing 1 of 3")
    page.get_by_role("button", name="Clear").click()
    assert clients(page) == MOST_URGENT_FIRST


def test_the_menu_and_an_outbreaks_link_filter(open_report):
    page = open_report()
    page.get_by_label("Show").select_option(label="DNS tunnel")
    assert clients(page) == ["10.0.0.100"]
    page.get_by_label("Show").select_option(label="with a live server")
    assert clients(page) == ["10.0.0.100", "10.0.0.9"]
    page.locator("#outbreaks").get_by_role("link", name="896c0795").click()
    assert clients(page) == ["10.0.0.9", "10.0.0.10"]


def test_it_works_by_keyboard(open_report):
    page = open_report()

    def tab_to(selector):
        for _ in range(80):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab does not reach {selector}")

    tab_to("input")
    page.keyboard.type("896c")
    tab_to("#clients th:nth-child(2) button")
    page.keyboard.press("Enter")
    assert clients(page) == ["10.0.0.10", "10.0.0.9"]
    tab_to("summary")
    page.keyboard.press("Enter")
    assert "failed9[.]com" in page.locator("details[open] pre").text_content()


def test_it_is_readable_without_javascript(open_report):
    page = open_report(java_script_enabled=False, viewport={"width": 1280, "height": 4000})
    assert clients(page) == MOST_URGENT_FIRST and page.locator("svg:visible").count() == 3
    assert page.locator("input:visible, button:visible").count() == 0


def test_text_from_logs_makes_no_elements(open_report):
    page = open_report([UNTRUSTED], UNTRUSTED_SUMMARY)
    assert page.locator("img").count() == 0 and page.title().startswith("DNS hunt report")
    assert clients(page)[0].startswith("</pre></script><img src=x")


def test_the_policy_stops_any_other_script(open_report):
    page = open_report()
    script = "Object.assign(document.createElement('script'), {text: 'document.title = 1'})"
    with page.expect_console_message():
        page.evaluate(f"document.body.append({script})")
    assert page.title() != "1" and "Content Security Policy" in open_report.events.pop()


@pytest.mark.parametrize(("media", "width"), [("screen", 375), ("screen", 1280), ("print", 700)])
def test_the_page_is_no_wider_than_its_window_or_paper(open_report, media, width):
    page = open_report([*FINDINGS, UNTRUSTED], UNTRUSTED_SUMMARY, viewport={"width": width, "height": 800})
    page.emulate_media(media=media)
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_printing_shows_every_row_and_no_controls(open_report):
    page = open_report(FINDINGS * 20)
    page.emulate_media(media="print")
    assert page.locator("input:visible").count() == 0
    assert (
        max(page.locator(".table").evaluate_all("all => all.map(t => t.scrollHeight - t.clientHeight)")) <= 1
    )
    assert 4 <= len(re.findall(rb"/Type /Page\b", page.pdf())) <= 12


def test_2000_findings_sort_and_filter_quickly(open_report):
    page = open_report(many_findings())
    start = time.monotonic()
    page.reload()
    page.locator("#clients th button").nth(2).click()
    assert clients(page)[0] == "huge"
    page.locator("#text").fill("pc1998")
    assert clients(page) == ["pc1998"]
    assert time.monotonic() - start < 20  # about a second on an idle machine
