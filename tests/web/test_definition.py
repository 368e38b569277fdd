"""The demo's page opens on its declared list, and shows the files that declare it."""

from playwright.sync_api import expect

from support.browser import in_one_worker
from support.programs import ROOT

pytestmark = in_one_worker


def test_the_demo_opens_on_its_documents_and_their_files(tab, visit, demo):
    visit(demo)
    expect(tab.locator("#title")).to_contain_text("Documents")
    for name in ("documents.yaml", "documents.fga"):
        tab.get_by_role("radio", name=name).check()
        text = (ROOT / "api/declared/demo" / name).read_text()
        assert tab.locator("#definition pre").text_content() == text
        assert tab.locator("#definition pre").evaluate("e => e.scrollHeight <= e.clientHeight")

    tab.get_by_role("radio", name="bob").check()
    expect(tab.locator("#caption")).to_contain_text("bob sees only the oldest documents")
    expect(tab.locator("#table td").first).to_have_text("1000")
    expect(tab.get_by_role("radio", name="documents.fga")).to_be_checked()

    expect(tab.locator("#lists > *")).to_have_text(
        ["Documents", "BiSheng:", "Files", "Knowledge", "Apps"]
    )
    tab.get_by_role("link", name="Knowledge").click()
    expect(tab.locator("#caption")).to_contain_text("bob sees about 1%")
    expect(tab.locator("#definition")).to_be_hidden()
