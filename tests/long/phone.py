# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Usage: phone.py [--refresh] FOLDER URL...

Opens each page in Chromium on a phone and on a desktop, and saves screenshots in FOLDER. Fails if
a page is wider than the phone, its text is too small, or the console has a complaint. --refresh
also types into the first page's form, runs the command $CHANGE, and has the page renew itself.
$CERTIFICATE_PIN is the SHA-256 of a server's public key to trust.
"""
import base64
import os
import shutil
import subprocess
import sys
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

WIDTHS = (390, 1100)
LEAST_TEXT_PX = 11
MISFITS = """
const width = arguments[0], least = arguments[1], faults = [];
for (const element of document.querySelectorAll('a, td, text, pre, p, input, button')) {
    const box = element.getBoundingClientRect();
    if (box.width && (box.left < -1 || box.right > width + 1))
        faults.push('off the screen: ' + element.textContent);
    if (element.tagName == 'text' && box.width && !element.hasAttribute('transform') &&
        box.height < least)
        faults.push('too small: ' + element.textContent);
}
return faults;
"""


def open_browser():
    options = webdriver.ChromeOptions()
    for argument in ("--headless", "--disable-gpu", "--disable-background-networking",
                     "--hide-scrollbars", "--disable-component-update", "--no-proxy-server",
                     "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"):
        options.add_argument(argument)
    if pin := os.environ.get("CERTIFICATE_PIN"):
        options.add_argument(f"--ignore-certificate-errors-spki-list={pin}")
    if not os.geteuid():
        options.add_argument("--no-sandbox")  # it does not start for root
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


def check_layout(browser, url, stem):
    for width in WIDTHS:
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width == WIDTHS[0]})
        browser.get(url)
        shot = browser.execute_cdp_cmd("Page.captureScreenshot", {"captureBeyondViewport": True})
        Path(f"{stem}-{width}.png").write_bytes(base64.b64decode(shot["data"]))
        faults = browser.execute_script(MISFITS, width, LEAST_TEXT_PX) + browser.get_log("browser")
        assert not faults, (url, width, faults)


def check_refresh(browser, url):
    def refresh():
        browser.execute_async_script("refresh().then(arguments[0])")

    browser.get(url)
    assert "ALARM" in browser.title, browser.title
    box = browser.find_element(By.NAME, "search")
    box.send_keys(" MILL/")
    subprocess.run(os.environ["CHANGE"], shell=True, check=True)
    refresh()
    assert "ALARM" not in browser.title, browser.title
    assert "accepted by" in browser.find_element(By.TAG_NAME, "body").text
    browser.switch_to.active_element.send_keys("pump\n")
    assert "search=+MILL%2Fpump" in browser.current_url, browser.current_url
    assert len(browser.find_elements(By.CSS_SELECTOR, "#devices tbody tr")) == 1

    browser.set_network_conditions(offline=True, latency=0, throughput=0)
    refresh()
    assert browser.find_element(By.ID, "stale").is_displayed()
    assert "out of date" in browser.title


def main():
    refreshes = sys.argv[1] == "--refresh"
    folder, *urls = sys.argv[1 + refreshes:]
    with open_browser() as browser:
        for number, url in enumerate(urls):
            check_layout(browser, url, Path(folder, str(number)))
        if refreshes:
            check_refresh(browser, urls[0])


main()
