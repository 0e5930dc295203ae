"""Seeded random steps, with Undo, reloads and a server that drops out. After each, the page must match the API."""

import os
import random
from collections import Counter

import httpx
import pytest
from pages import answer, drop, expect, go, notice, open_label, press, reload, table, teach
from samples import digits, encoded

pytest_plugins = ["page_fixtures"]
STEPS = 28
SEED = int(os.environ.get("BRICKWORK_PAGE_SEED", 1))  # Another takes another walk.
_IS_IDLE = """() => document.querySelector("nav")
    && !document.querySelector("#progress, #offline, #heaps[aria-busy=true], #pile .unsorted")"""


class Walk:
    """Each step ends once the model has changed, or is sure not to. It gives False if it cannot be taken now."""

    def __init__(self, page, line, api, seed):
        self.page, self.line, self.api = page, line, api
        self.random = random.Random(seed)
        self.unused = {digit: list(digits(digit, 20, 170)) for digit in range(5)}
        self.pile, self.other_pile = {}, {}
        self.other = page.context.new_page()
        self.other.goto(line.address)
        page.bring_to_front()
        self.made = 0
        self.is_stale = False  # Whether this tab's Undo may be of an earlier step than the last.

    def get(self, path, **query):
        return self.api.get(f"/api/{path}", params=query).raise_for_status().json()

    def labels(self):
        return {entry["label"]: entry["examples"] for entry in self.get("labels")}

    def new_name(self):
        self.made += 1
        return f"n{self.made}"

    def fresh_photos(self, digit, count):
        return {f"{self.new_name()}.png": encoded(self.unused[digit].pop()) for _ in range(count)}

    def told(self, act, route):
        """Acts, and waits for the request that it makes and for the page to tell of it."""
        with self.page.expect_response(lambda r: r.request.method != "GET" and f"/api/{route}?" in r.url) as response:
            act()
        assert response.value.ok
        self.is_stale = False
        self.page.wait_for_function(_IS_IDLE)

    def open_one(self):
        if not self.labels():
            return False
        go(self.page, "Teach")
        open_label(self.page, self.random.choice(list(self.labels())))
        return True

    def close_label(self):
        self.page.keyboard.press("Escape")
        expect(self.page.locator("#opened")).to_be_hidden()

    def teach(self):
        digit = self.random.randrange(4)
        go(self.page, "Teach")
        self.told(lambda: teach(self.page, str(digit), self.fresh_photos(digit, 4)), "learn")

    def teach_while_the_server_drops_out(self):
        before = self.labels().get("4", 0)
        go(self.page, "Teach")
        if self.random.random() < 0.5:
            self.line.loses_reply_to = b"POST /api/learn"
        else:
            self.line.requests_before_cut = {b"POST /api/learn": 0}
        teach(self.page, "4", self.fresh_photos(4, 3))
        expect(self.page.locator("#unfinished")).to_be_visible()
        self.line.mend()
        if self.random.random() < 0.5:
            reload(self.page)
        self.told(lambda: press(self.page, "Finish"), "learn")
        assert self.labels()["4"] == before + 3

    def add_to_pile(self):
        files = self.fresh_photos(self.random.randrange(5), 3) | self.fresh_photos(self.random.randrange(5), 2)
        self.pile |= files
        go(self.page, "Review")
        drops_out = self.random.random() < 0.3
        self.line.requests_before_cut = {b"POST /api/ids": 0} if drops_out else {}
        drop(self.page, "#review", files)
        expect(self.page.locator("#offline" if drops_out else "#pile")).to_be_visible()
        self.line.mend()

    def name_a_heap(self):
        go(self.page, "Review")
        heaps = self.page.locator(".heap:has(form)").all()
        if not heaps:
            return False
        heap = self.random.choice(heaps)
        heap.get_by_role("checkbox").last.check()
        name_box = heap.get_by_role("combobox", name="A label for")
        name_box.fill(self.random.choice([*self.labels(), self.new_name()]))
        self.told(lambda: name_box.press("Enter"), "learn")

    def rename(self):
        if not self.open_one():
            return False
        self.page.fill("#new-name", self.new_name())
        self.told(lambda: press(self.page, "Rename"), "labels")

    def remove(self):
        if len(self.labels()) < 3 or not self.open_one():
            return False
        press(self.page, "Remove…")
        self.told(lambda: answer(self.page, "Remove"), "labels")

    def move_or_forget(self):
        if not self.open_one():
            return False
        self.page.locator("#photos input").first.check()
        self.page.get_by_label("The label to move to").fill(self.new_name())
        self.told(lambda: press(self.page, self.random.choice(["Move", "Forget"])), "examples")
        expect(self.page.locator("#photos input:checked")).to_have_count(0)
        self.close_label()

    def undo(self):
        if not self.page.locator("#undo").count() or self.is_stale:
            return False
        history = self.get("history")
        self.told(lambda: self.page.click("#undo"), "undo")
        assert self.get("history")[-1]["version"] == history[-2]["version"]

    def go_back(self):
        step = self.random.choice(self.get("history")[1:][-4:] or [None])
        if not step:
            return False
        go(self.page, "History")
        self.page.get_by_label(f"Undo change {step['step']}…").click()
        self.told(lambda: self.page.locator("#question button").last.click(), "undo")

    def press_twice(self):
        if len(self.labels()) < 2:
            return False
        photo = self.fresh_photos(self.random.randrange(4), 1)
        go(self.page, "Try")
        drop(self.page, "#try", photo)
        expect(self.page.locator("#try .stage img").first).to_be_visible()
        self.page.wait_for_function(_IS_IDLE)
        first, last = (self.new_name() for _ in range(2))
        for name in (first, last):
            self.page.fill("#correction", name)
            self.page.keyboard.press("Enter")
        expect(notice(self.page)).to_contain_text(f"as {last}.")
        assert (self.labels().get(first), self.labels()[last]) == (None, 1)

    def change_tabs(self):
        """The other tab has missed all since it was last in front."""
        self.page, self.other = self.other, self.page
        self.pile, self.other_pile = self.other_pile, self.pile
        self.page.bring_to_front()
        self.is_stale = True

    def reload(self):
        reload(self.page)

    def check(self):
        page, labels = self.page, self.labels()
        page.wait_for_function(_IS_IDLE)
        go(page, "History")
        expect(page.locator("#history li")).to_have_count(len(self.get("history")))
        go(page, "Teach")
        expect(page.locator("#wall .label")).to_have_text(list(labels))
        expect(page.locator("#wall small")).to_have_text([f"{n} photo{'s' * (n != 1)}" for n in labels.values()])
        expect(page.locator("#unfinished, #tray, #status .failed")).to_have_count(0)
        if not self.pile:
            return
        go(page, "Review")
        page.wait_for_function(_IS_IDLE)
        rows = table(page)
        held = {example["name"]: label for label in labels for example in self.get("examples", label=label)}
        assert [row["source"] for row in rows] == list(self.pile)
        taught = {row["source"]: row["label"] for row in rows if row["taught"] == "true"}
        assert taught == {name: label for name, label in held.items() if name in self.pile}
        assert {row["label"] for row in rows} <= {"", *labels}
        statuses = Counter("taught" if row["source"] in taught else row["status"] for row in rows)
        chips = [f"{statuses[status]} {status}" for status in ("unsure", "unknown", "sure", "taught")]
        expect(page.locator("#pile .chips li")).to_have_text(chips)


@pytest.mark.slow
def test_the_page_agrees_with_the_api_after_every_step(page, taught, line, digit_server):
    with httpx.Client(base_url=digit_server[0], trust_env=False, timeout=60) as api:
        walk = Walk(page, line, api, SEED)
        steps = [walk.teach, walk.teach_while_the_server_drops_out, walk.add_to_pile, walk.reload, walk.go_back]
        steps += [walk.rename, walk.remove, walk.move_or_forget, *[walk.name_a_heap, walk.undo] * 2]
        steps += [walk.press_twice, walk.change_tabs]
        taken = []
        while len(taken) < STEPS:
            for step in walk.random.sample(steps, len(steps)):
                if len(taken) < STEPS and step() is not False:
                    taken.append(step.__name__)
                    print(taken[-1])
                    walk.check()
    assert set(taken) == {step.__name__ for step in steps}
