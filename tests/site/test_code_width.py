"""In a window 1,000 pixels wide or more, no code scrolls sideways."""

import pytest

# Each side of the width at which the list of headings appears, and common screens.
WIDTHS = [1000, 1100, 1199, 1200, 1240, 1280, 1366, 1920]
# Give every block the longest line that the formatter allows, so that any chapter would fit.
FILL = """columns => {
    document.querySelectorAll("article details").forEach(fold => fold.open = true);
    window.blocks = [...document.querySelectorAll(
        "article :is(.cell_input, .your-turn .highlight-python) pre")];
    for (const block of blocks) block.append("\\n" + "m".repeat(columns));
    return ["details.hide", ".your-turn details", ".worked-solution"]
        .every(place => blocks.some(block => block.closest(place)));
}"""
SCROLLING = "blocks.filter(block => block.scrollWidth > block.clientWidth).length"
SMALLEST = "Math.min(...blocks.map(block => parseFloat(getComputedStyle(block).fontSize)))"


def test_a_line_of_96_characters_fits_wherever_code_is_shown(visit, site_url, book):
    for chapter in book.chapters:
        with visit(f"{site_url}{book.docname(chapter)}.html") as seen:
            if not seen.page.evaluate(FILL, 96):
                continue
            for width in WIDTHS:
                seen.page.set_viewport_size({"width": width, "height": 800})
                assert seen.page.evaluate(SCROLLING) == 0, width
                assert seen.page.evaluate(SMALLEST) >= 11.4, width
                assert seen.page.evaluate("document.documentElement.scrollWidth") <= width
            return
    pytest.fail("No chapter has code in a fold, a turn and a solution.")
