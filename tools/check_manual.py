"""Checks that the manual stays short and stands alone, and that every link in a Markdown file leads somewhere."""

import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
README, DOCS = ROOT / "README.md", ROOT / "docs"
# Of all files in docs/ but the generated reference, counted as `wc -w` does.
MOST_WORDS = 22_000
OUTSIDE = "../shared"
# The timing tests keep this page current, and docs/timing.md repeats its summary.
VALIDATION = ROOT / "target-aie1/src/timing/validation.md"

FENCED = re.compile(r"^```.*?^```", re.DOTALL | re.MULTILINE)
CODE = re.compile(r"`[^`\n]*`")
LINK = re.compile(r"\]\(([^)\s]+)\)")
HEADING = re.compile(r"^#+ (.*)", re.MULTILINE)


def files() -> list[Path]:
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout.split("\0")
    return [ROOT / name for name in names if (ROOT / name).is_file()]


def prose(page: Path) -> str:
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors(page: Path) -> set[str]:
    """As GitHub makes them: a repeated heading gets a number."""
    counts = Counter(re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in HEADING.findall(prose(page)))
    return {f"{slug}-{repeat}" if repeat else slug for slug, count in counts.items() for repeat in range(count)}


def links(page: Path) -> Iterator[tuple[str, Path, str]]:
    """Each link within the repository, with its file and its anchor."""
    for link in LINK.findall(CODE.sub("", prose(page))):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            yield link, (page.parent / path).resolve() if path else page, anchor


def link_faults(page: Path) -> Iterator[str]:
    for link, target, anchor in links(page):
        if not target.exists() or not target.is_relative_to(ROOT):
            yield f"the link {link} leads to no file of the repository"
        elif anchor and target.suffix == ".md" and anchor not in anchors(target):
            yield f"the link {link} leads to no heading"


def error_summary(page: Path) -> list[str]:
    return [block.strip() for block in prose(page).split("\n\n") if block.startswith("| Grade | Figures |")]


def main() -> int:
    everything = files()
    manual = [path for path in everything if path.is_relative_to(DOCS)]
    written = [path for path in manual if not path.is_relative_to(DOCS / "reference")]
    listed = {target for _, target, _ in links(README)}

    faults = [(page, fault) for page in everything if page.suffix == ".md" for fault in link_faults(page)]
    faults += [(page, "README.md does not link to it") for page in written if page not in listed]
    faults += [(page, f"it mentions {OUTSIDE}") for page in [README, *manual] if OUTSIDE.encode() in page.read_bytes()]
    if not error_summary(VALIDATION) or error_summary(DOCS / "timing.md") != error_summary(VALIDATION):
        faults.append((DOCS / "timing.md", f"its table of errors is not that of {VALIDATION.relative_to(ROOT)}"))
    words = sum(len(page.read_bytes().split()) for page in written)
    if words > MOST_WORDS:
        faults.append((DOCS, f"its pages hold {words:,} words, and the limit is {MOST_WORDS:,}"))
    for path, fault in faults:
        print(f"{path.relative_to(ROOT)}: {fault}")
    print(f"manual: {len(written)} pages, {words:,} words, {len(faults)} faults")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
