"""Checks of how a page lies in the browser."""

_CUT_NUMBERS = """(boxes) => boxes.flatMap((box) => {
  const edge = box.getBoundingClientRect().right;
  return [...box.querySelectorAll("tbody tr:nth-child(-n+3) td:not(:first-child):not(.text)")].filter((cell) => {
    const range = document.createRange();
    range.selectNodeContents(cell);
    const [text, own] = [range.getBoundingClientRect(), cell.getBoundingClientRect()];
    const fixed = cell.parentElement.firstElementChild.getBoundingClientRect().right;
    const crosses = (line) => text.left < line - 1 && text.right > line + 1;
    return text.width && [own.left, own.right, ...(innerWidth < 640 ? [edge, fixed] : [])].some(crosses);
  }).map((cell) => cell.textContent);
})"""
_FIRST_CELLS = """(boxes) => boxes.map((box) => Math.round(
  box.querySelector("tbody tr > *").getBoundingClientRect().left - box.getBoundingClientRect().left))"""


def check_layout(page):
    """Only tables scroll sideways. Their first column stays, and on a phone no edge runs through a number."""
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    boxes = page.locator(".scroll:visible")
    for offset in (0, 130, 10_000, 0):
        page.evaluate(
            "(left) => document.querySelectorAll('.scroll').forEach((box) => box.scrollTo({left}))", offset
        )
        assert boxes.evaluate_all(_CUT_NUMBERS) == []
        assert set(boxes.evaluate_all(_FIRST_CELLS)) == {0}


def is_dark(page):
    return page.evaluate(
        "getComputedStyle(document.body).backgroundColor.match(/\\d+/g).every((level) => level < 60)"
    )
