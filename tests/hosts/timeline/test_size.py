"""However long the history or the diff, the page reads and draws only what is in view."""

from tests.desktop.story import lengthen, long_diff
from tests.hosts.timeline.browser import expect

MOST_ELEMENTS = 3000
COUNT = "document.querySelectorAll('.tm *').length"
SCROLLS = (
    "() => { const list = document.querySelector('[role=listbox]');"
    " return list.scrollHeight > list.clientHeight }"
)


def test_any_of_10000_snapshots_is_a_click_away(visit, project, page):
    lengthen(project, 10_000)
    pages = []
    page.on("request", lambda sent: "list_snapshots" in (sent.post_data or "") and pages.append(1))
    person = visit()
    expect(person.row("step 10000")).to_be_visible()
    strip = person.ui.get_by_role("slider")

    strip.click(position={"x": 1, "y": 20})
    expect(person.ui).to_contain_text("Up to")
    person.timeline.press("End")
    person.sees("Recording starts here")
    assert len(pages) < 6 and page.evaluate(COUNT) < MOST_ELEMENTS
    person.inspect("page-long-history")

    # What is read above the rows in view must not move them.
    oldest = person.row("First snapshot")
    place, height = oldest.bounding_box(), person.timeline.evaluate("list => list.scrollHeight")
    person.press("Newer", person.ui)
    page.wait_for_function(
        f"() => document.querySelector('[role=listbox]').scrollHeight > {height}"
    )
    assert oldest.bounding_box() == place

    strip.press("PageUp")
    expect(oldest).to_have_count(0)
    person.press("Now", person.ui)
    expect(person.row("step 10000")).to_be_visible()
    while not (older := person.timeline.get_by_text("step 9750", exact=True)).count():
        person.timeline.evaluate("list => list.scrollBy(0, list.clientHeight)")
        page.evaluate("new Promise(requestAnimationFrame)")
    expect(older).to_have_count(1)
    assert page.evaluate(COUNT) < MOST_ELEMENTS


def test_newer_rows_do_not_push_a_short_list_out_of_view(visit, project, page):
    lengthen(project, 10_000, first_span=300)
    person = visit()
    person.ui.get_by_role("slider").click(position={"x": 1, "y": 20})
    oldest = person.row("First snapshot")
    expect(oldest).to_be_in_viewport()
    assert not page.evaluate(SCROLLS)

    person.press("Newer", person.ui)
    page.wait_for_function(SCROLLS)
    expect(oldest).to_be_in_viewport()


def test_a_diff_of_20000_lines_can_be_read_to_its_end(visit, project, page):
    long_diff(project, 20_000)
    person = visit()
    person.sees("+10,000", "value_0 ")
    lines = person.view.get_by_role("region", name="Changed lines")

    for layout in ("Side by side", "Unified"):
        person.press(layout)
        while "value_9999 = new" not in lines.inner_text():
            lines.evaluate("list => list.scrollTo(0, list.scrollHeight)")
        expect(lines.locator(".added mark").last).to_have_text("new")
        assert page.evaluate(COUNT) < MOST_ELEMENTS
