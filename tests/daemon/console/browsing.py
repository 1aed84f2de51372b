"""A tab on the console."""

from contextlib import contextmanager

from playwright.sync_api import expect

expect.set_options(timeout=20_000)


@contextmanager
def tab_on(browser, console, **options):
    """No script may fail, nothing may break the CSP, and nothing may be asked of another host."""
    faults = []
    with browser.new_context(base_url=console.origin, **options) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda one: one.url.startswith(console.origin) or faults.append(one.url))
        page.goto(console.link)
        yield page
    assert faults == []


def click(page, name, role="link"):
    page.get_by_role(role, name=name, exact=True).click()
