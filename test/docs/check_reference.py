"""Fails unless the reference has a whole entry for each public name.

usage: check_reference.py COMPILER
"""
import re
import sys
from collections.abc import Iterator

from public_names import ROOT, public_names

# C++ makes these public, but no user writes them. Namespace `internal`, which holds Eigen's functors, has one entry.
NOT_FOR_USERS = {"byName", "MixedList", "OnGpu", "Style", "style"}


def signatures(page: str) -> Iterator[str]:
    """The blocks under headings, and the first cells of tables of signatures."""
    yield from re.findall(r"^```c\+\+\n(.*?)^```", page, flags=re.MULTILINE | re.DOTALL)
    for table in re.findall(r"^\| Signature .*\n((?:\|.*\n)+)", page, flags=re.MULTILINE):
        yield from re.findall(r"^\| (.*?) \| ", table, flags=re.MULTILINE)


def gaps(page: str) -> Iterator[str]:
    for title, text in re.findall(r"^### (.*)\n((?:(?!##).*\n)*)", page, flags=re.MULTILINE):
        parts = {"signature": r"\A\n```c\+\+\n", "sentence": r"```\n\n[^*`\n]|```\n\n`[^`]", "word on laziness": r"^\*(Lazy|Runs at once|A type|A constant)",
                 "errors": r"\*\*Errors:\*\*", "example": r"// => "}
        yield from (f"the entry '{title}' has no {part}" for part, pattern in parts.items() if not re.search(pattern, text, flags=re.MULTILINE))


def main() -> None:
    pages = [path.read_text() for path in (ROOT / "docs/reference").glob("*.md")]
    documented = {word for page in pages for signature in signatures(page) for word in re.findall(r"\w+", signature)}
    names = public_names(sys.argv[1])
    faults = [f"{scope}::{name} has no entry" for scope, name in sorted(names)
              if name not in documented | NOT_FOR_USERS and not scope.startswith("weft::internal")]
    faults += [gap for page in pages for gap in gaps(page)]
    if ("weft", "einsum") not in names or ("weft::TensorBase", "contract") not in names:
        faults.append("the headers were not understood")
    if faults:
        raise SystemExit("\n".join(faults))
    print(len(names), "public names have entries")


if __name__ == "__main__":
    main()
