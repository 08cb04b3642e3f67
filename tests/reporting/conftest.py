import shutil

import pytest

from nedgraph.reporting.render import read_plotly_script

DESKTOP = {"width": 1280, "height": 720}
PHONE = {"viewport": {"width": 375, "height": 700}, "is_mobile": True, "has_touch": True}

# Records every ResizeObserver, since those of a replaced document would otherwise still fire.
TRACK_OBSERVERS = """
window.observers = [];
window.ResizeObserver = class extends ResizeObserver {
  constructor(callback) { super(callback); observers.push(this); }
};"""
# Resets the observers and the URL, and returns the CSS that Plotly adds to a document on load.
DETACH_DOCUMENT = """(fragment) => {
  for (const observer of observers.splice(0)) observer.disconnect();
  history.replaceState(null, "", location.pathname + fragment);
  scrollTo(0, 0);
  const rules = document.getElementById("plotly.js-style-global").sheet.cssRules;
  return Array.from(rules, (rule) => rule.cssText).join("");
}"""


class ReportTab:
    """A reusable browser tab that records its requests and errors."""

    def __init__(self, browser, path, **device):
        self.page, self.path, self.html = browser.new_page(offline=True, **device), path, None
        self.requests, self.errors = [], []
        self.page.add_init_script(TRACK_OBSERVERS)
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("pageerror", lambda error: self.errors.append(error))
        self.page.on("console", lambda log: log.type == "error" and self.errors.append(log.text))

    def load(self, html, fragment=""):
        """Show ``html``, unless it is already shown.

        Evaluating Plotly takes seconds. So if this tab has done that, ``set_content`` replaces the
        document, which preserves the global ``Plotly``. Otherwise the page is opened from a file.
        """
        if html == self.html:
            return self.page
        self.html, plotly = html, f"<script>{read_plotly_script()}</script>"
        if plotly in html and self.page.evaluate("'Plotly' in window"):
            css = self.page.evaluate(DETACH_DOCUMENT, fragment)
            style = f'<style id="plotly.js-style-global">{css}</style>'
            self.page.set_content(html.replace(plotly, style))
        else:
            self.path.write_text(html, encoding="utf-8")
            self.page.goto(self.path.as_uri() + fragment)
        return self.page

    def reload(self):
        """Load the same report again, at the current URL fragment."""
        html, fragment, self.html = self.html, self.page.evaluate("location.hash"), None
        self.load(html, fragment)

    def assert_offline_without_errors(self):
        requests, errors, self.requests, self.errors = self.requests, self.errors, [], []
        assert {url.partition("#")[0] for url in requests if not url.startswith("blob:")} <= {
            self.path.as_uri()
        }
        assert errors == []


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("requires Chromium on the PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking", "--disable-gpu"]
        )


@pytest.fixture(scope="module")
def desktop_tab(browser, tmp_path_factory):
    return ReportTab(browser, tmp_path_factory.mktemp("report") / "report.html", viewport=DESKTOP)


@pytest.fixture
def open_page(desktop_tab):
    """Open HTML in the shared tab. Consecutive tests of the same HTML share the page's state."""
    yield desktop_tab.load
    if desktop_tab.page.viewport_size != DESKTOP:
        desktop_tab.page.set_viewport_size(DESKTOP)
        desktop_tab.html = None
    desktop_tab.assert_offline_without_errors()


@pytest.fixture
def open_phone_page(browser, tmp_path):
    tab = ReportTab(browser, tmp_path / "report.html", **PHONE)
    yield tab.load
    tab.page.close()
    tab.assert_offline_without_errors()
