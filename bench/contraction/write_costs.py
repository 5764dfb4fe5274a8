"""Writes the numbers on standard input, in order, into the default values of the structs in some headers.

usage: write_costs.py HEADER...
"""
import re
import sys
from pathlib import Path

MEMBER_VALUE = re.compile(r"^(  double [^=\n]+=)([^;]+);", re.MULTILINE)
NUMBER = re.compile(r"[0-9.]+(e[-+]?[0-9]+)?")


def main() -> None:
    texts = {Path(name): Path(name).read_text() for name in sys.argv[1:]}
    values = sys.stdin.read().split()
    places = sum(len(NUMBER.findall(value)) for text in texts.values() for _, value in MEMBER_VALUE.findall(text))
    if len(values) != places:
        raise SystemExit(f"there are {len(values)} numbers for {places} places")
    for path, text in texts.items():
        path.write_text(MEMBER_VALUE.sub(lambda member: f"{member[1]}{NUMBER.sub(lambda _: f'{float(values.pop(0)):g}', member[2])};", text))


if __name__ == "__main__":
    main()
