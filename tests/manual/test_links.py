"""Links within the manual lead somewhere, and the README leads to every page."""

import posixpath
from urllib.parse import urlsplit

import pytest
from pages import ROOT, anchors, links, pages


@pytest.mark.parametrize("page", pages())
def test_links_lead_to_files_and_headings(page: str) -> None:
    for link in map(urlsplit, links(page)):
        if not link.scheme:
            target = posixpath.join(posixpath.dirname(page), link.path) if link.path else page
            assert (ROOT / target).exists(), link.geturl()
            assert not link.fragment or link.fragment in anchors(target), link.geturl()


def test_the_readme_lists_every_page() -> None:
    assert {page for page in pages() if page.startswith("docs/")} <= set(links("README.md"))
