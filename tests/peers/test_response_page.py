"""A response beside its sources, in a real browser."""

from tests.peers.test_report import browser, show  # noqa: F401 (fixtures)
from tests.python.test_prompts import ROW, SOURCES, explainer

# ruff: noqa: F811

STRENGTH = "style.getPropertyValue('--strength')"


def lit(page, tone):
    marks = zip(page.each(f"mark.{tone}"), page.each(f"mark.{tone}", STRENGTH), strict=True)
    return [text for text, strength in marks if float(strength) > 0.3]


def test_choosing_a_sentence_lights_up_its_sources(show):
    page = show(explainer().interactions(ROW).lines)
    assert page.each(".sentence") == ["In Rome.", "Ben plays chess, naïvely."]
    assert page.each(".query") == [ROW["query"]]
    response, sources = page.each(".sides > div", "getBoundingClientRect().toJSON()")
    assert response["right"] <= sources["left"] and response["top"] == sources["top"]
    assert (lit(page, "raises"), lit(page, "lowers")) == ([SOURCES[0], SOURCES[2]], [SOURCES[4]])

    page.press("Tab", "Tab", "Enter")
    assert page.each(".sentence", "ariaPressed") == ["false", "true"]
    assert (lit(page, "raises"), lit(page, "lowers")) == ([SOURCES[1], SOURCES[3]], [])
    assert page.each(".pairs tbody th")[0] == f"{SOURCES[1]} \N{MULTIPLICATION SIGN} {SOURCES[3]}"

    page.run("document.querySelector('.sentence').click()")
    assert lit(page, "lowers") == [SOURCES[4]]


def test_each_response_is_one_row_of_the_list_and_stays_text(show):
    other = {
        "context": ["<b>Rome</b>"],
        "query": "<img src=x>",
        "response": "</script> 😀 Hi. Rome.",
    }
    page = show(explainer()([ROW, other]).lines, width=380)
    assert len(page.each(".rows li")) == 2 and page.each(".summary") == []
    page.run("document.querySelectorAll('.rows li')[1].click()")
    assert page.each(".sentence") == ["</script> 😀 Hi.", "Rome."]
    assert page.each(".query, mark") == ["<img src=x>", "<b>Rome</b>"]
    assert page.run("document.documentElement.scrollWidth") <= 380


def test_a_long_context_opens_into_words(show):
    context = [*(f"Shop {i} sells hats." for i in range(30)), SOURCES[0]]
    page = show(explainer(unit="word")({**ROW, "context": context, "span": "Rome"}).lines)
    assert lit(page, "raises") == ["Rome"]
    page.call(
        "Runtime.evaluate", expression="new Promise(requestAnimationFrame)", awaitPromise=True
    )
    assert page.each(".sides .text", "scrollTop")[1] > 0  # it was out of sight
