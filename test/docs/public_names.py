"""Finds the public names in weft's headers: those of its public namespaces, and the public members of their classes."""
import pathlib
import re
import subprocess
from collections.abc import Iterator

ROOT = pathlib.Path(__file__).parents[2]
CLOSERS = {"(": ")", "[": "]", "{": "}"}
# Words that a parenthesis follows without their being the name.
NOT_NAMES = {"__attribute__", "_Pragma", "decltype", "alignas", "noexcept", "explicit", "auto"}

Token = str | list["Token"]


def joined(path: pathlib.Path, seen: set[pathlib.Path]) -> str:
    """The text with the project's own files included. A pragma stands for each of the others."""
    text = path.read_text()
    if "#pragma once" in text and path in seen:
        return ""
    seen.add(path)
    text = re.sub(r'^#include (?!")', "#pragma include ", text.replace("#pragma once", ""), flags=re.MULTILINE)
    return re.sub(r'^#include "(.*?)".*$', lambda found: joined((path.parent / found[1]).resolve(), seen), text, flags=re.MULTILINE)


def nested(words: Iterator[str], closer: str = "") -> list[Token]:
    """A bracket becomes a list that starts with it."""
    tokens: list[Token] = []
    for word in words:
        if word == closer:
            break
        tokens.append([word, *nested(words, CLOSERS[word])] if word in CLOSERS else word)
    return tokens


def is_bracket(token: Token, opener: str) -> bool:
    return isinstance(token, list) and token[0] == opener


def declarations(tokens: list[Token]) -> Iterator[list[Token]]:
    """Each comes without what lies in angle brackets."""
    current: list[Token] = []
    depth = 0
    for token in tokens:
        if token == ";" or (token == ":" and current[-1:] in (["public"], ["private"], ["protected"])):
            yield current
            current, depth = [], 0
        elif token == "<" and "operator" not in current:
            depth += 1
        elif depth > 0:
            depth -= token == ">"
        else:
            current.append(token)
            if is_bracket(token, "{"):
                yield current
                current = []


def name_of(declaration: list[Token]) -> str | None:
    if "requires" in declaration[:3]:
        starts = [i for i, token in enumerate(declaration) if token in ("auto", "void", "inline", "class", "struct", "concept", "using")]
        declaration = declaration[starts[0] if starts else declaration.index("requires") + 2:]
    previous = None
    for token in declaration:
        if token in ("operator", "static_assert", "friend", "~", ","):
            return None
        if is_bracket(token, "(") and previous == "auto":
            return str(token[1])
        if token in ("=", ":") or is_bracket(token, "{") or (is_bracket(token, "(") and previous not in NOT_NAMES):
            break
        if isinstance(token, str) and token != "final":
            previous = token
    return previous if previous and previous.isidentifier() else None


def names_in(tokens: list[Token], scope: str, is_public: bool = True) -> Iterator[tuple[str, str]]:
    for declaration in filter(None, declarations(tokens)):
        body = declaration[-1][1:] if isinstance(declaration[-1], list) and declaration[-1][0] == "{" else []
        if declaration in (["public"], ["private"], ["protected"]):
            is_public = declaration == ["public"]
        elif "namespace" in declaration[:2]:
            inner = scope + "".join(f"::{word}" for word in declaration[1:-1] if word != "::" and declaration[0] != "inline")
            if inner.startswith("::weft") and "detail" not in inner:
                yield from names_in(body, inner)
        elif declaration[1:3] == ["detail", "::"] or declaration[2:4] == ["detail", "::"]:
            continue
        elif is_public and scope and (name := name_of(declaration)):
            yield scope.removeprefix("::"), name
            if body and "enum" not in declaration and ("struct" in declaration or "class" in declaration):
                yield from (member for member in names_in(body, f"{scope}::{name}", "struct" in declaration) if member[1] != name)


def preprocessed(compiler: str, defines: list[str]) -> str:
    """The public headers as a compiler with only these macros sees them."""
    seen: set[pathlib.Path] = set()
    text = "".join(joined(ROOT / header, seen) for header in ("Linalg", "IO"))
    macros = ["EIGEN_VERSION_AT_LEAST(a,b,c)=1", "EIGEN_DEVICE_FUNC=", "WEFT_USE_MPI", *defines]
    return subprocess.run([compiler, "-std=c++20", "-undef", "-E", "-P", "-w", "-x", "c++", *(f"-D{macro}" for macro in macros), "-"],
                          input=text, capture_output=True, text=True, check=True).stdout


def public_names(compiler: str) -> set[tuple[str, str]]:
    """Each name with its scope."""
    code = preprocessed(compiler, ["__CUDACC__", "WEFT_USE_NCCL", "__host__=", "__device__="])
    code = re.sub(r"^#.*$|\"(\\.|[^\"\\])*\"|(?<!\w)'(\\.|[^'\\])+'", "", code, flags=re.MULTILINE)
    return set(names_in(nested(iter(re.findall(r"\w+|::|->|[<>=!]=|\S", code))), ""))
