"""Drives the overview page in Chromium, runs the commands that it shows, and reads their traces.

It needs `pip install playwright`, `chromium` on the PATH, and JOBS_DIR/page from the example `job` with 16 ranks and 40
steps. It needs no reference folder.
"""

from __future__ import annotations

import json
import os
import random
import re
import shutil
import sys
from pathlib import Path
from typing import Any

from common import Verdicts, arguments, run
from playwright.sync_api import Page, sync_playwright
from suggested import Span, cut, spans_of

RANKS = 16
STEPS = 40
STRAGGLER = 11
PAUSED_STEP = 7
RANDOM_SELECTIONS = 24
HOSTILE = "</script><img src=x onerror=alert(1)>'$(touch ran)`touch ran`"
# Draws the map's pixel at a point of the window onto a canvas of its own, and reads it there.
PIXEL = """(canvas, [x, y]) => {
    const corner = canvas.getBoundingClientRect();
    const copy = new OffscreenCanvas(1, 1).getContext('2d');
    copy.drawImage(canvas, Math.round(corner.x - x), Math.round(corner.y - y));
    return [...copy.getImageData(0, 0, 1, 1).data];
}"""

PROGRAM, _, SCRATCH = arguments()
JOB = Path(os.environ["JOBS_DIR"]).resolve() / "page"
verdicts = Verdicts()


def point(page: Page, name: str, across: float, down: float) -> tuple[float, float]:
    """The point at these shares of a map's width and height."""
    plot = page.locator(f"#{name} .plot")
    plot.scroll_into_view_if_needed()
    box = plot.bounding_box()
    assert box
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def row(rank: int, ranks: int = RANKS) -> float:
    return (rank + 0.5) / ranks


def drag(page: Page, name: str, start: tuple[float, float], end: tuple[float, float]) -> None:
    page.mouse.move(*point(page, name, *start))
    page.mouse.down()
    page.mouse.move(*point(page, name, *end), steps=3)
    page.mouse.up()


def copy_and_cut(page: Page) -> tuple[str, list[Span], float]:
    """Returns the command, its spans, and its estimated size over its real one."""
    page.click("#copy")
    page.get_by_text("Copied").wait_for()
    command = page.evaluate("navigator.clipboard.readText()")
    spans, size = cut(command, SCRATCH)
    estimate = re.search(r"About ([\d.]+) (k|M|)B", page.inner_text("#chosen"))
    assert estimate
    return command, spans, float(estimate[1]) * {"": 1, "k": 1e3, "M": 1e6}[estimate[2]] / size


def ranks_in(spans: list[Span]) -> list[int]:
    return sorted({span.rank for span in spans})


def steps_in(spans: list[Span]) -> list[int]:
    return sorted({int(step[1]) for span in spans if (step := re.search(r"step (\d+)$", span.name))})


def kernels_in(spans: list[Span]) -> int:
    return sum(span.category == "kernel_dispatch" for span in spans)


def drag_over_time(page: Page, whole: list[Span]) -> None:
    drag(page, "time", (0.6, row(9)), (0.4, row(5)))
    command, spans, estimate = copy_and_cut(page)
    start, end = (int(time) for time in re.findall(r"--(?:start|end) (\d+)", command))
    work = [span for span in whole if span.category == "kernel_dispatch"]
    first = min(span.start for span in work)
    length = max(span.end for span in work) - first
    verdicts.expect("a drag gives its times", [round((time - first) / length, 2) for time in (start, end)], [0.4, 0.6])
    inside = [span for span in whole if 5 <= span.rank <= 9 and span.start < end and span.end > start]
    clipped = [span._replace(start=max(span.start, start), end=min(span.end, end)) for span in inside]
    verdicts.expect(f"its trace has the {len(clipped)} spans there, and no other", sorted(spans), sorted(clipped))
    verdicts.expect(f"its size is estimated at {estimate:.2f} times the real one", 0.5 < estimate < 2)


def pick_steps(page: Page, whole: list[Span]) -> None:
    page.mouse.click(*point(page, "steps", 20.5 / STEPS, row(3)))
    _, spans, estimate = copy_and_cut(page)
    found = (steps_in(spans), ranks_in(spans), kernels_in(spans) * STEPS)
    verdicts.expect("a click on a step gives its work", found, ([20], list(range(RANKS)), kernels_in(whole)))
    verdicts.expect(f"its size is estimated at {estimate:.2f} times the real one", 0.5 < estimate < 2)

    drag(page, "steps", (10.5 / STEPS, row(0)), (19.5 / STEPS, row(7)))
    page.click("#steps .zoom")
    page.mouse.click(*point(page, "steps", 0.55, row(3, 8)))
    _, spans, _ = copy_and_cut(page)
    verdicts.expect("a click after zooming", (ranks_in(spans), steps_in(spans)), (list(range(8)), [15]))
    drag(page, "steps", (0.25, row(2, 8)), (0.45, row(3, 8)))
    _, spans, _ = copy_and_cut(page)
    verdicts.expect("a drag after zooming", (ranks_in(spans), steps_in(spans)), ([2, 3], [12, 13, 14]))


def use_keyboard(page: Page) -> None:
    # The header has two stops, and then comes the first finding.
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    verdicts.expect("Copy is the next stop", page.evaluate("document.activeElement.id"), "copy")
    verdicts.expect("the keyboard reaches a finding", STRAGGLER in ranks_in(copy_and_cut(page)[1]))
    page.focus("#steps .map")
    for key in ("ArrowDown", "ArrowRight", "Shift+ArrowDown", "Shift+ArrowRight"):
        page.keyboard.press(key)
    _, spans, _ = copy_and_cut(page)
    verdicts.expect("it selects in a map", (ranks_in(spans), steps_in(spans)), ([1, 2], [1, 2]))
    page.keyboard.press("Escape")
    verdicts.expect("Esc clears the selection", page.is_hidden("#command"))


def spot_straggler(page: Page) -> None:
    def lightness(rank: int) -> float:
        red, green, blue, _ = page.eval_on_selector("#steps canvas", PIXEL, point(page, "steps", 0.965, row(rank)))
        return float(0.3 * red + 0.59 * green + 0.11 * blue)

    for is_dark in (True, False):
        page.emulate_media(color_scheme="dark" if is_dark else "light")
        page.locator(f"html[data-theme={'dark' if is_dark else 'light'}]").wait_for()
        usual = lightness((STRAGGLER + 1) % RANKS)
        verdicts.expect("the map follows the theme", usual < 128, is_dark)
        verdicts.expect("the straggler stands out by lightness alone", abs(lightness(STRAGGLER) - usual) > 60)
    verdicts.expect("sorting by compute puts it first", top_rank_by(page, "compute"), str(STRAGGLER))


def top_rank_by(page: Page, column: str) -> str:
    page.click("#tab-gpus")
    page.locator("#gpus").get_by_role("button", name=column, exact=True).click()
    return page.locator("#gpus td").first.inner_text()


def read_budget(page: Page) -> None:
    text = page.inner_text("#phases")
    verdicts.expect("it has the phases", "forward" in text and "backward" in text)
    verdicts.expect("and a bar for each rank", page.locator("#ranks .bar").count(), RANKS)
    verdicts.expect(
        "with the straggler marked", page.locator("#ranks .blamed").all_inner_texts(), [f"rank {STRAGGLER}"]
    )
    steps = (page.locator("#pace .unsteady").count() > 0, page.locator("#pace g").count())
    verdicts.expect("the start-up is set apart among the steps", steps, (True, STEPS))
    verdicts.expect(
        "the map tells waiting from transfers", page.locator("#time .legend :is(.wait, .transfer)").count(), 2
    )
    page.locator(".finding strong").first.click(click_count=3)
    verdicts.expect("a finding's text can be selected", "ranks wait" in page.evaluate("String(getSelection())"))
    verdicts.expect("no heading says `most on`", "most on" not in str(page.locator("th").all_text_contents()))
    for table in ("kernels", "ranges", "calls"):
        cells = page.locator(f"#{table} td").all_text_contents()
        with_units = [cell for cell in cells if re.fullmatch(r"[\d.,]+\s\w?s", cell)]
        has_unit = bool(re.search(r"\(\w?s\)", str(page.locator(f"#{table} th").all_text_contents())))
        verdicts.expect(f"the units of {table} are in its headings, and in no cell", (has_unit, with_units), (True, []))


def drag_from_labels(page: Page) -> None:
    for name in ("time", "steps"):
        for across in (-0.02, 0.1):
            drag(page, name, (-0.03, row(2)), (across, row(4)))
            ranks = ranks_in(copy_and_cut(page)[1])
            verdicts.expect(f"a drag from the labels of {name}, to {across}", ranks, [2, 3, 4])
    # The foot shrinks as the drag replaces a long command, which must not move the map under the pointer.
    page.locator("#command").evaluate("command => (command.textContent = 'long '.repeat(200))")
    page.evaluate("scrollTo(0, document.documentElement.scrollHeight)")
    drag(page, "steps", (0.5, row(6)), (0.6, row(8)))
    verdicts.expect("a drag at the end of the page", ranks_in(copy_and_cut(page)[1]), [6, 7, 8])
    page.locator(".finding button").first.click()
    named = re.search(r"trace has ranks (\d+)-(\d+)", page.inner_text("#chosen"))
    kept = ranks_in(copy_and_cut(page)[1])
    verdicts.expect(
        "the foot names the ranks that it keeps", named and list(range(int(named[1]), int(named[2]) + 1)), kept
    )


def fit_the_window(page: Page) -> None:
    for width in (390, 1280, 1400):
        page.set_viewport_size({"width": width, "height": 1300})
        overflow = page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth")
        verdicts.expect(f"nothing overflows at {width} px", overflow, 0)


def see_findings_first(page: Page) -> None:
    for width, height in ((1280, 720), (390, 700), (1400, 1300)):
        page.set_viewport_size({"width": width, "height": height})
        page.evaluate("scrollTo(0, 0)")
        box = page.locator(".finding").first.bounding_box()
        verdicts.expect(
            f"the first finding is on the screen at {width} px", bool(box and box["y"] + box["height"] < height)
        )
    verdicts.expect("the header names the input", JOB.name in page.inner_text("h1"))
    verdicts.expect("the efficiencies are there", "load balance" in page.inner_text("#efficiency"))


def select_at_random(page: Page) -> None:
    """Two ranks have 12 steps of 8 ms with one kernel each, and a checkpoint of a second before step 7."""
    for rank in range(2):
        write_rank(SCRATCH / "paused" / f"{rank}.json", rank, 12, ["k"], pause_us=10**6)
    open_page(page, SCRATCH / "paused")
    chance = random.Random(1)
    for _ in range(RANDOM_SELECTIONS):
        name, is_click = chance.choice(["time", "steps"]), chance.random() < 0.5
        start, end = ((chance.uniform(0.01, 0.99), chance.uniform(0.01, 0.99)) for _ in range(2))
        drag(page, name, start, start if is_click else end)
        if page.is_hidden("#command"):
            verdicts.expect(f"only a click on {name} selects nothing", is_click)
            continue
        command, spans, _ = copy_and_cut(page)
        verdicts.expect(f"{command.split(maxsplit=3)[-1]} has a kernel", kernels_in(spans) > 0)
        if name == "steps":
            first, last = sorted(int(12 * across) for across in (start[0], (start if is_click else end)[0]))
            verdicts.expect("and the steps under the pointer", set(range(first, last + 1)) <= set(steps_in(spans)))
            length = max(span.end for span in spans) - min(span.start for span in spans)
            verdicts.expect("with the checkpoint if it is in them", length > 10**9, first <= PAUSED_STEP <= last)
    page.select_option("#format", label="OTF2")
    verdicts.expect("the foot offers OTF2", page.inner_text("#command").endswith("selection.otf2"))


def write_rank(
    path: Path, rank: int, steps: int, kernels: list[str], prefix: str = "", pause_us: int = 0, **header: str
) -> None:
    """A PyTorch trace in which step N launches each kernel on a GPU of its own. The last rank of 1,100 is slower."""
    events: list[dict[str, Any]] = []

    def add(category: str, name: str, start: float, duration: float, **details: int) -> None:
        times = {"ts": 10**6 + start, "dur": duration}
        events.append({"ph": "X", "cat": category, "name": name, "pid": rank + 9, "tid": 9, **times, "args": details})

    for step in range(max(steps, 1)):
        start = step * 2**23 / 1000 + (pause_us if step >= PAUSED_STEP else 0)
        if pause_us and step == PAUSED_STEP:
            add("user_annotation", "checkpoint", start - pause_us, pause_us - 1)
        if steps:
            add("user_annotation", f"{prefix}step {step}", start, 8000)
        for gpu, name in enumerate(kernels):
            launch = len(events) + 1
            add("cuda_runtime", prefix + "f", start + 1 + 2 * gpu, 1, correlation=launch)
            add("kernel", name, start + 1000, 6500 if rank == 1099 else 6000, correlation=launch, device=gpu, stream=0)
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"distributedInfo": {"rank": rank}, **header, "traceEvents": events}))


def compare_runs(page: Page) -> None:
    write_rank(SCRATCH / "base.json", 0, 20, ["k"])
    open_page(page, JOB, "--compare", SCRATCH / "base.json")
    verdicts.expect("a comparison leads with the step", "got slower" in page.inner_text("#change"))
    verdicts.expect("and has a bar of each run", page.locator("#phases .quiet").all_inner_texts()[:2], ["base", "new"])
    verdicts.expect("the header names the base", "base.json" in page.inner_text("h1"))
    verdicts.expect("phases that the base lacks have no bar of it", "0 ns" not in page.inner_text("#phases"))
    units = set(re.findall(r"\((\w?s)\)", str(page.locator("#comparison th").all_text_contents())))
    verdicts.expect("the comparison has one unit", len(units), 1)
    fit_the_window(page)


def hostile_text(page: Page) -> None:
    file = SCRATCH / "hostile" / "a'$(touch ran).json"
    write_rank(file, 0, 4, [HOSTILE + "k"], HOSTILE, host_name=HOSTILE)
    open_page(page, file)
    drag(page, "steps", (0.3, 0.5), (0.6, 0.5))
    _, spans, _ = copy_and_cut(page)
    verdicts.expect("a command survives hostile text", (steps_in(spans), (SCRATCH / "ran").exists()), ([1, 2], False))
    shown = page.locator("#kernels td").first.text_content()
    verdicts.expect("which stays text in the page", (shown, page.locator("img").count()), (HOSTILE + "k", 0))


def long_names(page: Page) -> None:
    names = [f"void fused<{'Tile<half, 64>, ' * 30}{kind}, {'int, ' * 30}int>()" for kind in ("first", "other")]
    write_rank(SCRATCH / "long.json", 0, 4, names)
    open_page(page, SCRATCH / "long.json")
    page.click("#tab-kernels")
    verdicts.expect("long names look different", len(set(page.locator("#kernels summary").all_inner_texts())), 2)
    for name in page.locator("#kernels summary").all():
        name.click()
    verdicts.expect("and open to their whole text", sorted(page.locator("#kernels code").all_inner_texts()), names)
    fit_the_window(page)


def two_gpus(page: Page) -> None:
    write_rank(SCRATCH / "two.json", 0, 0, ["on the first", "on the second"])
    open_page(page, SCRATCH / "two.json")
    verdicts.expect(
        "without steps, no hint is about them", "step" not in page.inner_text("#keys") + page.inner_text("footer")
    )
    drag(page, "time", (0.2, row(1, 2)), (0.6, row(1, 2)))
    names = [span.name for span in copy_and_cut(page)[1]]
    verdicts.expect("a drag over one of a process's GPUs gives that one", names, ["on the second"])


def many_ranks(page: Page) -> None:
    """128 steps of 2**23 ns fill both maps to their limits."""
    folder = SCRATCH / "many"
    for rank in range(1100):
        write_rank(folder / f"{rank}.json", rank, 128, ["k"])
    size = open_page(page, folder).stat().st_size
    verdicts.expect(f"the page of 1,100 ranks has {size:,} bytes", size < 6_000_000)
    drag(page, "steps", (0.502, 0.25), (0.512, 0.27))
    ranks = ranks_in(copy_and_cut(page)[1])
    verdicts.expect("a drag over it gives those ranks", abs(ranks[0] - 275) <= 3 and abs(ranks[-1] - 297) <= 3)
    verdicts.expect("sorting finds the last of them", top_rank_by(page, "compute"), "1099")
    page.fill("#rank", "1050")
    page.press("#rank", "Enter")
    found = (page.locator("#gpus .sought td").first.inner_text(), ranks_in(copy_and_cut(page)[1]))
    verdicts.expect("a rank is found by its number", found, ("1050", [1050]))
    shutil.rmtree(folder)


def open_page(page: Page, source: Path, *flags: str | Path) -> Path:
    file = SCRATCH / "page.html"
    run(PROGRAM, "-q", "-i", source, "-o", file, *flags)
    page.goto(file.as_uri())
    return file


def main() -> int:
    chromium = shutil.which("chromium") or sys.exit("chromium is not on the PATH")
    run(PROGRAM, "-q", "-i", JOB, "-o", SCRATCH / "whole.otf2", "--kernel-names", "short")
    whole = spans_of(SCRATCH / "whole.otf2")
    complaints: list[str] = []
    with sync_playwright() as playwright:
        # Chromium refuses to run its sandbox as root.
        flags = ["--disable-gpu", "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags, chromium_sandbox=os.geteuid() != 0)
        context = browser.new_context(viewport={"width": 1400, "height": 1300}, offline=True)
        context.grant_permissions(["clipboard-read", "clipboard-write"])
        page = context.new_page()
        page.on("pageerror", lambda error: complaints.append(error.message))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("request", lambda request: None if request.is_navigation_request() else complaints.append(request.url))
        open_page(page, JOB)
        use_keyboard(page)
        read_budget(page)
        drag_from_labels(page)
        drag_over_time(page, whole)
        spot_straggler(page)
        pick_steps(page, whole)
        fit_the_window(page)
        see_findings_first(page)
        select_at_random(page)
        compare_runs(page)
        hostile_text(page)
        long_names(page)
        two_gpus(page)
        many_ranks(page)
    verdicts.expect("the page raised no error and asked for nothing", complaints, [])
    return verdicts.exit_code()


if __name__ == "__main__":
    sys.exit(main())
