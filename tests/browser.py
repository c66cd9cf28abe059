import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright


@contextmanager
def opened(path):
    """A report in Chromium with no network. Fails on any error in the console, or any request."""
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("neither chromium nor google-chrome is on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_context(offline=True, viewport={"width": 1280, "height": 900}).new_page()
        problems = []
        page.on(
            "console", lambda message: message.type == "error" and problems.append(message.text)
        )
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on(
            "request",
            lambda request: request.url.startswith("http") and problems.append(request.url),
        )
        page.goto(path.as_uri())
        page.wait_for_function("!document.querySelector('figure.map img')")  # every map is drawn
        yield page
        assert problems == []


def hover_over_first_point(page, figure):
    """Point the mouse at the first point of a map, and return the tooltip's text."""
    figure.scroll_into_view_if_needed()
    x, y = figure.evaluate("""figure => {
        const root = Bokeh.index.roots.find((view) => figure.contains(view.el));
        const plot = root.model.type == "Figure" ? root : root.child_views.at(-1);
        const data = plot.model.renderers[0].data_source.data, box =
        plot.el.getBoundingClientRect(); return [box.left + plot.frame.x_scale.compute(data.x[0]),
    box.top + plot.frame.y_scale.compute(data.y[0])]; }""")
    page.mouse.move(x, y, steps=3)
    return page.locator(".bk-tooltip-content:visible").first.inner_text()
