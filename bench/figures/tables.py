"""Rewrites the manual's tables of figures from docs/figures.json. With --check, it only fails if one is out of date."""
import re
import sys
from collections.abc import Callable, Iterable
from statistics import geometric_mean, median

from results import OPERATIONS, PROGRAMS, ROOT, Case, card, cases, load, ratios

PAGES = [ROOT / "README.md", ROOT / "docs/performance.md"]


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def figure(ratio: float) -> str:
    return f"{ratio:.2f}" if ratio < 10 else f"{ratio:.0f}"


def mean(group: str, peer: str = "PyTorch", name: str = "") -> str:
    return figure(geometric_mean(ratios(cases(group, name), peer)))


def spread(found: list[Case], peer: str) -> str:
    own = ratios(found, peer)
    return f"{figure(geometric_mean(own))} ({figure(min(own))})" if own else ""


def machine() -> str:
    return "The GPU is an " + ", or an ".join(sorted({part["machine"] for part in load().values()})) + "."


def programs() -> str:
    rows = []
    for title, group, name in PROGRAMS:
        (case,) = cases(group, name)
        times = [float(f"{case['seconds'][library] * 1e3:.3g}") for library in ("weft", "PyTorch")]
        rows.append([title, *(f"{time:g}" for time in times), mean(group, name=name)])
    return table(["Program", "weft, ms", "PyTorch, ms", "Speed over PyTorch"], rows)


def operations() -> str:
    rows = []
    for title, group, _ in OPERATIONS:
        own = ratios(cases(group), "PyTorch")
        rows.append([title, str(len(own)), mean(group), figure(median(own)), figure(min(own)), cases(group)[own.index(min(own))]["name"]])
    return table(["Speed over PyTorch", "Cases", "Mean", "Median", "Worst", "The worst case"], rows)


def contractions() -> str:
    groups = [(f"The 24, `{kind}`", cases(f"tccg {kind}")) for kind in ("float", "double", "half", "bfloat16", "complex-double")]
    drawn = [("100 random ones", "random", 0)] if "random-contractions" in load() else []
    for title, prefix, first in ("Their four largest", "tccg", -4), ("10 small products", "small", 0), *drawn:
        groups += [(f"{title}, `{kind}`", cases(f"{prefix} {kind}")[first:]) for kind in ("float", "double", "half")]
    groups.append(("4096^3, `int8_t`", cases("cube int8")))
    return table(["Speed, mean (worst)", "Over cuBLAS", "Over `torch.einsum`", "Over Eigen"],
                 ([title, spread(found, "cuBLAS") or spread(found, "cuBLASLt"), spread(found, "torch.einsum"),
                   spread(found, "Eigen") if len(ratios(found, "Eigen")) == len(found) else ""] for title, found in groups))


def share(found: list[Case], library: str, summary: Callable[[list[float]], float] = median) -> str:
    own = ratios(found, "copy", library)
    return f"{100 * summary(own):.0f}%" if len(own) == len(found) else ""


def memory() -> str:
    fixed, drawn = cases("memory"), cases("random memory")
    groups = [*((f"`{case['name']}`", [case]) for case in fixed), (f"The median of these {len(fixed)}", fixed),
              (f"The median of {len(drawn)} random problems", drawn)]
    rows = [[title, *(share(found, library) for library in ("weft", "Eigen", "CUB"))] for title, found in groups]
    return table(["Case", "weft", "Eigen", "CUB"], [*rows, ["The worst of those", share(drawn, "weft", min), "", ""]])


def headline() -> str:
    whole = [ratios(cases(group, name), "PyTorch")[0] for _, group, name in PROGRAMS]
    return table(["Work on an " + " or an ".join(sorted(set(map(card, load())))), "Speed"], [
        [f"{len(whole)} whole programs, over PyTorch", f"a median of {figure(median(whole))}; the worst is {figure(min(whole))}"],
        ["attention, over PyTorch's fastest kernel", f"{mean('attention-half')} in `half`, {mean('attention-float')} in `float`"],
        ["24 contractions in `float`, over Eigen and over `torch.einsum`", f"{mean('tccg float', 'Eigen')} and {mean('tccg float', 'torch.einsum')}"],
        ["the same, over cuBLAS's matrix product of equal size", ", ".join(f"{mean(f'tccg {kind}', 'cuBLAS')} in `{kind}`" for kind in ("float", "double", "half"))],
        [f"{len(cases('memory'))} memory-bound expressions, as a share of a copy's bandwidth",
         f"a median of {share(cases('memory'), 'weft')}; Eigen's is {share(cases('memory'), 'Eigen')}"]])


def main() -> None:
    makers = {make.__name__: make for make in (machine, programs, operations, contractions, memory, headline)}
    for page in PAGES:
        old = page.read_text()
        new = re.sub(r"(<!-- figures: (\w+) -->).*?(<!-- end -->)", lambda found: f"{found[1]}\n\n{makers[found[2]]()}\n\n{found[3]}", old, flags=re.DOTALL)
        if new != old and "--check" in sys.argv:
            raise SystemExit(f"{page.name} differs from docs/figures.json; run bench/figures/tables.py")
        if new != old:
            page.write_text(new)


if __name__ == "__main__":
    main()
