"""Checks that the manual's code samples are excerpts of files that the tests build, that its links
lead somewhere, and that its page on errors leaves none out."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BUILT = [*ROOT.glob("docs/examples/*.*"), *ROOT.glob("tests/consumer/*.*")]


def squeeze(text: str) -> str:
    return " ".join(text.split())


def problems() -> Iterator[str]:
    built = [squeeze(path.read_text()) for path in BUILT]
    for page in PAGES:
        text = page.read_text()
        for sample in re.findall(r"```(?:c|cpp|python|cmake|meson)\n(.*?)```", text, re.DOTALL):
            if not any(squeeze(sample) in source for source in built):
                yield f"{page.name}: this sample is in no example:\n{sample}"
        for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
            if not (page.parent / link).exists():
                yield f"{page.name}: {link} does not exist"

    errors = (ROOT / "docs/errors.md").read_text()
    header = (ROOT / "include/gpulap/status.h").read_text()
    for name in re.findall(r"^ +GPULAP_(?:CAUSE_)?(\w+) = ", header, re.MULTILINE):
        if f"`{name}`" not in errors:
            yield f"errors.md: {name} is not explained"


if __name__ == "__main__":
    sys.exit("\n".join(problems()) or None)
