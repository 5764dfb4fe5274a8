"""The measurements in docs/figures.json, and how the manual groups them."""
import json
import pathlib
import re
from typing import NamedTuple, NotRequired, TypedDict

ROOT = pathlib.Path(__file__).parents[2]
FILE = ROOT / "docs/figures.json"


class Case(TypedDict):
    group: str
    name: str
    seconds: dict[str, float]  # for each library; a memory-bound case has "copy" for as many bytes
    flops: NotRequired[float]
    bytes: NotRequired[float]


class Part(TypedDict):
    machine: str
    cases: list[Case]


class Row(NamedTuple):
    title: str
    group: str
    name: str = ""  # a part of the names of its cases


PROGRAMS = [
    Row("GPT-2 small, one token, recorded", "decoding", "recorded"),
    Row("GPT-2 small, one token, statement by statement", "decoding", "statement"),
    Row("A block of GPT-2 small on 8 x 1024 tokens", "transformer-block"),
    Row("A training step of a small CNN, statement by statement", "training-step"),
    Row("Nearest neighbours in 3 dimensions", "nearest-neighbours", "3 dim"),
    Row("Nearest neighbours in 128 dimensions", "nearest-neighbours", "128 dim"),
    Row("A real spectral step", "spectral", "real"),
    Row("A complex split step", "spectral", "complex"),
    Row("DMRG of an Ising chain", "dmrg"),
]
OPERATIONS = [
    Row("Attention in half", "attention-half"),
    Row("Attention in float", "attention-float"),
    Row("Attention with a formula", "attention-formulas"),
    Row("Attention for one query", "attention-one-query"),
    Row("Convolution in half", "convolution-half"),
    Row("Convolution in TF32", "convolution-tf32"),
    Row("Depthwise convolution", "convolution-depthwise"),
    Row("Backward steps", "backward-steps"),
    Row("Resizing", "resizing"),
    Row("Suppression of boxes", "suppression"),
    Row("Decompositions and solvers", "decompositions"),
    Row("Indexing, sorting and counting", "indexing"),
]


def load() -> dict[str, Part]:
    return json.loads(FILE.read_text()) if FILE.exists() else {}


def save(parts: dict[str, Part]) -> None:
    """One line for each case, so that a change can be read."""
    FILE.write_text(json.dumps(parts).replace('{"group"', '\n{"group"') + "\n")


def card(part: str) -> str:
    """The model of GPU on which a part was measured, such as H100."""
    return re.split("[ ,]", load()[part]["machine"].removeprefix("NVIDIA "))[0]


def cases(group: str, name: str = "") -> list[Case]:
    found = [case for part in load().values() for case in part["cases"] if case["group"] == group and name in case["name"]]
    if not found:
        raise SystemExit(f"{FILE.name} has no case of {group} {name}")
    return found


def ratios(found: list[Case], peer: str, library: str = "weft") -> list[float]:
    """The library's speed over the peer's, where both have run."""
    return [case["seconds"][peer] / case["seconds"][library] for case in found if {peer, library} <= case["seconds"].keys()]
