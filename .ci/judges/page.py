"""Drives the overview page in Chromium, runs the commands that it shows, and reads their traces.

It needs `pip install playwright`, `chromium` on the PATH, and JOBS_DIR/1 from the reference's jobs.py.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from common import Verdicts, arguments, reference_tool, run
from playwright.sync_api import Page, sync_playwright
from suggested import Span, cut, spans_of

RANKS = 16
STEPS = 40
MS = 1_000_000
HOSTILE = "</script><img src=x onerror=alert(1)>'$(touch ran)`touch ran`"
# Draws the map's pixel at a point of the window onto a canvas of its own, and reads it there.
PIXEL = """(canvas, [x, y]) => {
    const corner = canvas.getBoundingClientRect();
    const copy = new OffscreenCanvas(1, 1).getContext('2d');
    copy.drawImage(canvas, Math.round(corner.x - x), Math.round(corner.y - y));
    return [...copy.getImageData(0, 0, 1, 1).data];
}"""

PROGRAM, REFERENCE, SCRATCH = arguments()
JOB = Path(os.environ["JOBS_DIR"]).resolve() / "1" / "ddp"
STRAGGLER = json.loads(JOB.with_suffix(".json").read_text())["straggler"]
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
    drag(page, "steps", (0.25, row(2, 8)), (0.45, row(3, 8)))
    _, spans, _ = copy_and_cut(page)
    verdicts.expect("a drag after zooming", (ranks_in(spans), steps_in(spans)), ([2, 3], [12, 13, 14]))


def use_keyboard(page: Page) -> None:
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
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
    page.get_by_role("button", name="compute", exact=True).click()
    verdicts.expect("sorting by compute puts it first", page.locator("#gpus td").first.inner_text(), str(STRAGGLER))


def write_rank(path: Path, host: str, prefix: str, steps: int) -> None:
    capture_class = reference_tool(REFERENCE, "rocpd_db").Capture
    with capture_class(path, host, env={"RANK": "0"}, end=(steps + 1) * 2**23) as capture:
        for step in range(steps):
            start = step * 2**23 + MS // 100
            capture.range(f"{prefix}step {step}", start, start + 8 * MS)
            capture.kernel(f"{prefix}k", start + MS, start + 7 * MS, capture.call(prefix + "f", start + 9, start + 99))


def hostile_text(page: Page) -> None:
    write_rank(SCRATCH / "hostile" / "a'$(touch ran).db", HOSTILE, HOSTILE, 4)
    open_page(page, SCRATCH / "hostile" / "a'$(touch ran).db")
    drag(page, "steps", (0.3, 0.5), (0.6, 0.5))
    _, spans, _ = copy_and_cut(page)
    verdicts.expect("a command survives hostile text", (steps_in(spans), (SCRATCH / "ran").exists()), ([1, 2], False))
    shown = page.locator("#kernels td").first.text_content()
    verdicts.expect("which stays text in the page", (shown, page.locator("img").count()), (HOSTILE + "k", 0))


def two_gpus(page: Page) -> None:
    tools = reference_tool(REFERENCE, "rocpd_db")
    with tools.Capture(SCRATCH / "two.db") as capture:
        capture.kernel("on the first", 2_000, 900_000)
        capture.kernel("on the second", 2_000, 900_000, agent=tools.GPU1)
    open_page(page, SCRATCH / "two.db")
    drag(page, "time", (0.2, row(1, 2)), (0.6, row(1, 2)))
    names = [span.name for span in copy_and_cut(page)[1]]
    verdicts.expect("a drag over one of a process's GPUs gives that one", names, ["on the second"])


def many_ranks(page: Page) -> None:
    """128 steps of 2**23 ns fill both maps to their limits."""
    folder = SCRATCH / "many"
    write_rank(folder / "0.db", "node", "", 128)
    for rank in range(1, 1024):
        with closing(sqlite3.connect(shutil.copy(folder / "0.db", folder / f"{rank}.db"))) as database:
            query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB 'rocpd_info_process_*'"
            (table,) = database.execute(query).fetchone()
            database.execute("PRAGMA synchronous = OFF")
            database.execute(f"UPDATE {table} SET environment = ?, start = ?", (json.dumps({"RANK": str(rank)}), rank))
            database.commit()
    size = open_page(page, folder).stat().st_size
    verdicts.expect(f"the page of 1,024 ranks has {size:,} bytes", size < 5_000_000)
    drag(page, "steps", (0.502, 0.25), (0.512, 0.27))
    ranks = ranks_in(copy_and_cut(page)[1])
    verdicts.expect("a drag over it gives those ranks", abs(ranks[0] - 256) <= 3 and abs(ranks[-1] - 276) <= 3)
    shutil.rmtree(folder)


def open_page(page: Page, source: Path) -> Path:
    file = SCRATCH / "page.html"
    run(PROGRAM, "-q", "-i", source, "-o", file)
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
        drag_over_time(page, whole)
        spot_straggler(page)
        pick_steps(page, whole)
        hostile_text(page)
        two_gpus(page)
        many_ranks(page)
    verdicts.expect("the page raised no error and asked for nothing", complaints, [])
    return verdicts.exit_code()


if __name__ == "__main__":
    sys.exit(main())
