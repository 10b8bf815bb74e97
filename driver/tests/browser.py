"""Checks report.html and explore.html in a browser. `.ci/browser` runs it.

Usage: browser.py GAIA_ML CHROMIUM [SCREENSHOT_FOLDER]
"""

from __future__ import annotations

import itertools
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

# The script above installs it, which may be after the lints.
from playwright.sync_api import Page, sync_playwright  # type: ignore[import-not-found, unused-ignore]

TESTDATA = Path(__file__).resolve().parents[2] / "testdata"
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
WIDE, NARROW = 1280, 375
MARKUP = "\"'></title></svg></script><b id=injected>&amp;</b><script>window.injected=1</script>"
# WCAG's least contrast for small text.
LEAST_CONTRAST = 4.5

CONTRAST = """element => {
  const luminance = (colour) => colour.match(/[\\d.]+/g).slice(0, 3)
    .map((value) => ((value / 255 + 0.055) / 1.055) ** 2.4)
    .reduce((sum, value, at) => sum + value * [0.2126, 0.7152, 0.0722][at], 0.05);
  const paper = luminance(getComputedStyle(element.closest("section, .card, body")).backgroundColor);
  const ink = luminance(getComputedStyle(element).color);
  return paper / ink;
}"""


def run(gaia_ml: str, command: str, model: Path, output: Path, *flags: str) -> Any:
    arguments = [gaia_ml, command, str(model), "-o", str(output), "--json", "--search-effort", "0.2", *flags]
    done = subprocess.run(arguments, stdout=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 0, done.stdout
    return json.loads(done.stdout)


def check_appearance(page: Page, path: Path, screenshots: Path | None) -> None:
    """The page needs nothing else, fits the window, and can be read in both colour schemes."""
    events: list[str] = []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(str(error)))
    page.goto(path.as_uri())
    for width, is_dark in itertools.product([NARROW, WIDE], [True, False]):
        page.set_viewport_size({"width": width, "height": 900})
        page.emulate_media(color_scheme="dark" if is_dark else "light")
        assert page.evaluate("document.documentElement.scrollWidth") <= width, f"wider than {width} pixels"
        for selector in ["h1", ".lead", "th", "td", "footer"]:
            ratio = page.locator(selector).first.evaluate(CONTRAST)
            assert (1 / ratio if is_dark else ratio) >= LEAST_CONTRAST, (selector, is_dark, ratio)
        if screenshots:
            name = f"{path.parent.name}-{width}-{'dark' if is_dark else 'light'}.png"
            page.screenshot(path=screenshots / name, full_page=True)
    assert events == [path.as_uri()], events


def centres(page: Page, selector: str) -> list[tuple[int, int]]:
    boxes = page.locator(selector).evaluate_all("all => all.map((one) => one.getBoundingClientRect().toJSON())")
    return [(round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2)) for box in boxes]


def ranks(values: list[Any]) -> list[int]:
    return [sorted(set(values)).index(value) for value in values]


def check_report(page: Page, manifest: Any) -> None:
    """The pictures agree with the manifest."""
    latency, kernels = manifest["program_latency"], manifest["aie_program"]["kernels"]
    assert page.inner_text("#first-output b") == f"{latency['first_output_us']:.3f}"
    assert page.inner_text("#interval b") == f"{latency['steady_state_ii_us']:.3f}"

    places = [manifest["graph"]["placement"][kernel["name"]] for kernel in kernels]
    drawn = centres(page, ".tile > rect:not(.ring)")
    assert ranks([x for x, _ in drawn]) == ranks([place["col"] for place in places])
    assert ranks([-y for _, y in drawn]) == ranks([place["row"] for place in places])

    dots, rows = centres(page, ".rails circle, .rails rect"), centres(page, "tr.layer")
    assert len(dots) == len(rows) >= 3 and all(abs(dot[1] - row[1]) <= 1 for dot, row in zip(dots, rows))

    marked = page.locator(".track.marked > span:first-child").all_text_contents()
    assert any(name in page.inner_text("#timeline .lead") for name in marked), marked

    shares = page.locator("#memory td.long .bar").evaluate_all(
        "all => all.map((bar) => [...bar.children].reduce((sum, part) => sum + part.offsetWidth, 0) / bar.offsetWidth)"
    )
    memories = [kernel["memory"] for kernel in manifest["constraints"]["kernels"]]
    assert len(shares) == len(memories)
    assert all(abs(share - used["total_bytes"] / used["limit_bytes"]) < 0.02 for share, used in zip(shares, memories))

    layers = (manifest.get("accuracy") or {}).get("layers", [])
    assert page.locator("#accuracy tbody td:nth-child(2)").all_text_contents() == [layer["type"] for layer in layers]


def check_pointing(page: Page) -> None:
    """A layer lights its tiles, a click keeps them lit, and Escape lets go."""

    def lit() -> list[str | None]:
        return [tile.get_attribute("data-k") for tile in page.locator(".tile.lit").all()]

    layer = page.locator("tr.layer[data-k]").last
    kernels = (layer.get_attribute("data-k") or "").split()
    layer.hover()
    assert lit() == kernels
    page.hover("h1")
    assert lit() == []
    layer.click()
    page.hover("h1")
    assert lit() == kernels
    page.keyboard.press("Escape")
    assert lit() == []


def check_names(page: Page) -> None:
    assert any(name.startswith(MARKUP) for name in page.locator("tr.layer .name").all_text_contents())
    assert page.inner_text("h1").endswith("\\n#error INJECTED\\n<script>")
    assert page.locator("script").count() == 1 and page.evaluate("window.injected") is None


def check_exploration(page: Page, result: Any) -> None:
    """Each point is drawn in its place, and links to its project."""
    points = [(at, point) for at, point in enumerate(result["points"]) if point["refusal"] is None]
    drawn = [centres(page, f".plot circle[data-k='{at}']")[0] for at, _ in points]
    assert ranks([x for x, _ in drawn]) == ranks([point["tiles"] for _, point in points])
    heights = [y for _, y in sorted((point["latency_us"], y) for (_, point), (_, y) in zip(points, drawn))]
    assert heights == sorted(heights, reverse=True) and heights[0] > heights[-1]
    front = [point for _, point in points if point["on_front"]]
    assert page.locator("#points td a").all_text_contents() == [point["project"] for point in front]
    page.locator("#points td a").last.click()
    assert page.inner_text("#first-output b") == f"{front[-1]['first_output_us']:.3f}"


def main(gaia_ml: str, chromium: str, screenshots: str | None = None) -> None:
    pictures = Path(screenshots) if screenshots else None
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        scratch = Path(folder)
        # A name of the same length leaves the file valid.
        long_name = ("\u5c42" * 300).encode()
        hostile = (TESTDATA / "hostile_names.onnx").read_bytes()
        (scratch / "names.onnx").write_bytes(hostile.replace(long_name, MARKUP.encode().ljust(len(long_name), b"x")))
        jet = TESTDATA / "jet_mlp.onnx"
        reports = {
            "dense": (jet, ["--max-tiles", "8"]),
            "convolution": (TESTDATA / "cnn_nchw.onnx", []),
            "forest": (TESTDATA / "forests/boosted_multiclass.onnx", []),
            "quantised": (jet, ["--max-tiles", "2", "--quantize", "int8"]),
            "names": (scratch / "names.onnx", ["--max-tiles", "2"]),
        }
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        for name, (model, flags) in reports.items():
            manifest, page = run(gaia_ml, "compile", model, scratch / name, *flags), browser.new_page()
            check_appearance(page, scratch / name / "report.html", pictures)
            check_report(page, manifest)
            check_pointing(page)
            if name == "names":
                check_names(page)
            print("ok", name, flush=True)
        result, page = run(gaia_ml, "explore", jet, scratch / "explore", "--tiles", "1,4"), browser.new_page()
        check_appearance(page, scratch / "explore/explore.html", pictures)
        check_exploration(page, result)
        print("ok explore")


if __name__ == "__main__":
    main(*sys.argv[1:])
