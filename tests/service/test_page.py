"""The page, in a real browser."""

import shutil

import pytest
from selenium.webdriver import Chrome, ChromeOptions, ChromeService, Keys
from selenium.webdriver.support.wait import WebDriverWait

from hvsm import Document
from hvsm.service import Access
from tests.samples import build, ids

HOSTILE = "<img src=x onerror=\"document.title=1\"><b>'bold'</b>"


class Page:
    def __init__(self, browser, url, width=1200):
        self.browser = browser
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        browser.get("about:blank")
        browser.get_log("browser")
        browser.get(url)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.browser.execute_script(script, selector)

    def wait(self, selector, check=bool):
        waiting = WebDriverWait(self.browser, 60, 0.02)
        waiting.until(lambda _: check(self.texts(selector)), f"{selector}: {self.texts('main')}")
        return self.texts(selector)

    def shows(self, hits):
        assert hits
        self.wait(".hit h2", ids(hits).__eq__)

    def type(self, selector, *keys):
        self.browser.find_element("css selector", selector).send_keys(*keys)

    def click(self, text):
        path = f"//*[self::button or self::summary][starts-with(., '{text}')]"
        self.browser.find_element("xpath", path).click()


@pytest.fixture(scope="module")
def browser():
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("needs Chromium and its driver: apt-get install chromium chromium-driver")
    options = ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    for argument in (
        "--headless",
        "--no-sandbox",  # It cannot start as root otherwise.
        "--disable-dev-shm-usage",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ):
        options.add_argument(argument)
    with Chrome(options, ChromeService(driver)) as started:
        yield started


@pytest.fixture(scope="module")
def url(serving, articles):
    with serving(articles) as address:
        yield address


def test_search_filter_explain_weigh_and_label(browser, url, articles):
    page, query = Page(browser, url), "wheat harvest record"
    page.wait("#labels button")
    page.type("#query", query, Keys.ENTER)
    page.shows(articles.search(query))
    assert {"wheat", "harvest"} <= set(page.texts("mark"))

    page.click("Why this score?")
    best = articles.search(query, explain=True)[0]
    assert set(best.explanation.dimensions) <= set(page.wait(".bars.reasons > span"))

    page.click("farming")
    page.type("#condition", "year>=2021", Keys.ENTER)
    where = ["label=farming", "year>=2021"]
    page.shows(articles.search(query, where=where))

    alpha = articles.info()["alpha"]["search"]
    assert len(page.texts("#sliders input")) == len(alpha)
    page.type("#sliders input[name=word]", Keys.HOME)
    score = articles.search(query, where=where, alpha=alpha | {"word": 0})[0].score
    page.wait(".score", lambda scores: float(scores[0]) == pytest.approx(score, rel=0.01))

    first = page.texts(".hit h2")[0]
    page.click("More like this")
    page.shows(articles.similar(id=first, where=where))
    browser.back()
    page.wait(".hit h2", lambda found: found[0] == first)

    page.type("#text", "The striker scored twice in the second half")
    page.click("Label it")
    assert page.wait("#verdict strong") == ["sport"]
    assert browser.get_log("browser") == []  # The policy would report any load from elsewhere.

    page.type("#condition", "yaer=1", Keys.ENTER)
    page.wait("#problem", lambda said: "Did you mean 'year'" in said[0])


def test_on_a_phone_behind_a_key_with_documents_that_look_like_html(browser, serving, tmp_path):
    text = f"😀 {HOSTILE} wheat {'x' * 300}"
    documents = [
        Document(id=f"{HOSTILE}{n}", text=text, labels=[HOSTILE], metadata={HOSTILE: HOSTILE})
        for n in range(12)
    ]
    with build(tmp_path / "odd", documents) as index, serving(index, Access(key="k")) as url:
        page = Page(browser, f"{url}/#text=wheat", width=360)
        WebDriverWait(browser, 60, 0.02).until(lambda b: b.find_element("id", "key").is_displayed())
        page.type("#key", "wrong", Keys.ENTER)
        page.wait("#key-problem", all)
        page.type("#key", Keys.BACKSPACE * 5, "k", Keys.ENTER)
        page.shows(index.search("wheat"))
        page.click("Filters")
        page.click("<img")
        page.wait("#labels [aria-pressed=true]")
        page.wait("#more:not([hidden])")
        page.click("Show more")
        page.shows(index.search("wheat", 12))
        page.click("Whole text")
        page.wait(".whole", lambda texts: texts[0] == text)
        page.click("Label a text")
        page.type("#text", "wheat")
        page.click("Label it")
        assert page.wait("#verdict strong") == [HOSTILE]

        assert set(page.texts("mark")) == {"wheat"}
        assert page.texts("img, b") == []
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
