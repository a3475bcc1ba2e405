"""Chromium draws the HTML report. It is the `chromium` on PATH, or the program that CHROMIUM names."""

import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Page, sync_playwright

Open = Callable[..., Page]


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert program, "install Chromium, or set CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def report(browser: Browser, ptxemu: Callable[..., None]) -> Iterator[Open]:
    """Opens the page of a run. No page may raise an error or ask for anything."""
    page = browser.new_page(offline=True, color_scheme="light")
    trouble: list[object] = []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda request: None if request.is_navigation_request() else trouble.append(request.url))

    def open_report(arguments: str, status: int = 0) -> Page:
        ptxemu(f"{arguments} --html report.html", status=status)
        page.goto(Path("report.html").resolve().as_uri())
        return page

    yield open_report
    page.close()
    assert trouble == []


def test_a_remark_leads_to_its_line_and_its_picture(report: Open) -> None:
    page = report("samples/transpose.toml")
    assert "transpose.cu:8 stores touch 32 sectors" in page.locator("main > :first-child .finding").first.inner_text()
    page.locator("#findings .place").first.click()
    assert "out[column * rows + row]" in page.inner_text("#source .chosen")
    page.click("#source [data-line='7']")
    assert any("ld.global.f32" in row for row in page.locator("#ptx .chosen").all_inner_texts())
    assert "32 sectors where 4 would do" in page.inner_text(".request.global")
    assert page.locator(".request.global .sector").count() == 32
    page.select_option("#heat", label="coalescing: global store sectors")
    assert page.inner_text("#source [data-line='8'] .figure") == "8,192"


def test_a_range_has_a_row_of_totals_and_its_name_stays_text(report: Open) -> None:
    launches = Path("samples/saxpy.toml").read_text().replace("saxpy.ptx", "samples/saxpy.ptx")
    Path("k.toml").write_text(launches.split("[expect")[0] + "repeat = 2\nranges = ['<b>solve']\n")
    assert report("k.toml").locator("#ranges td").all_inner_texts()[:4] == ["<b>solve", "1", "2", "1,280"]


def test_a_column_of_a_tile_lies_in_one_bank(report: Open) -> None:
    request = report("samples/transpose_tiled.toml").locator(".request.shared")
    assert "32 wavefronts where 1 would do" in request.inner_text()
    assert [word.get_attribute("data-bank") for word in request.locator(".word").all()] == ["0"] * 32


def test_divergence_shows_in_the_graph_and_the_lanes(report: Open) -> None:
    page = report("samples/divergent_branch.toml")
    assert "splits in 8 of 8" in (page.text_content(".node.divergent") or "")
    assert "divergent_branch+1" in " ".join(page.locator(".node").all_text_contents())
    masks = page.eval_on_selector_all(".step", "steps => steps.map(step => Number(step.dataset.lanes))")
    assert set(masks) == {0xFFFFFFFF, 0x55555555, 0xAAAAAAAA}


def test_the_figures_have_an_analyzers_listings(report: Open) -> None:
    page = report("samples/saxpy.toml --analyze locality")
    assert "buffersfootprint bytesx 4,000y 4,000" in (page.text_content("#figures") or "")


def test_errors_come_first(report: Open) -> None:
    page = report("samples/bugs/off_by_one.toml --analyze all --check all", status=1)
    assert page.locator("#findings .finding .tag").first.inner_text() == "out-of-bounds"
    assert page.locator("#source .tag.bad").count() == 1
    assert "can't read missing.ptx" in report("missing.ptx", status=2).inner_text("#findings")


def test_users_text_stays_text(report: Open) -> None:
    markup = "</script><img src=x onerror=alert(1)><!-- &amp;"
    Path("<i>.cu").write_text(f"{markup}\n")
    Path("<u>.ptx").write_text('.version 8.0\n.target sm_90\n.address_size 64\n.file 1 "<i>.cu"\n'
                               ".entry _Z1kI1sEvv() {\n.loc 1 1 1\nret; }")
    page = report("<u>.ptx --grid 1 --block 1")
    assert markup in page.inner_text("#source")
    assert page.inner_text("h1") == "k<s>()"
    assert page.locator("img, i, u, s").count() == 0


def test_each_launch_and_each_theme_can_be_chosen(report: Open) -> None:
    Path("k.ptx").write_text(".version 8.0\n.target sm_90\n.address_size 64\n.entry a() { ret; }\n.entry b() { }")
    launches = ", ".join(f"{{ kernel = '{name}', grid = [1], block = [1], args = [], repeat = 3 }}" for name in "ab")
    Path("k.toml").write_text(f"module = 'k.ptx'\nlaunch = [{launches}]")
    page = report("k.toml")
    page.select_option("header select", label="2. b")
    assert page.inner_text("h1") == "b"
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.click("#theme")
    assert page.evaluate(background) != light
