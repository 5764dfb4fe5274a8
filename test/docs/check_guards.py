"""Fails if the headers show MSVC an extension of GCC's or a header of POSIX's, as the manual says that they do not.

usage: check_guards.py COMPILER
"""
import re
import sys

from public_names import preprocessed

FOREIGN = r"__attribute__|__builtin_|__int128|__extension__|gnu::|\basm\b|pragma GCC|unistd\.h|pthread|ssize_t|S_ISREG|on_exit"


def foreign_lines(defines: list[str]) -> list[str]:
    return [line for line in preprocessed(sys.argv[1], defines).splitlines() if re.search(FOREIGN, line)]


if not foreign_lines(["__GNUC__"]):
    raise SystemExit("the search finds nothing even for GCC")
if lines := foreign_lines(["_MSC_VER", "_WIN32"]):
    raise SystemExit("\n".join(lines))
