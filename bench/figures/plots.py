"""Draws the manual's two plots from docs/figures.json."""
from matplotlib.figure import Figure
from results import OPERATIONS, PROGRAMS, ROOT, card, cases, ratios

# The SXM cards: the bandwidth of cudaMemcpy, and the peak of their tensor cores. Float takes three FP16 products.
BYTES_PER_SECOND = {"H100": 3e12, "H200": 4.2e12}
PEAK_FLOPS = {"float": 989e12 / 3, "double": 67e12, "half": 989e12}
MARKERS = {"weft": ("o", "#d1495b"), "cuBLAS": ("s", "#00798c"), "torch.einsum": ("^", "#edae49"), "Eigen": ("x", "#66717e")}
TICKS = [0.25, 0.5, 1, 2, 4, 8]


def programs() -> Figure:
    figure = Figure(figsize=(9, 6.5), layout="constrained")
    panels = figure.subplots(2, 1, sharex=True, height_ratios=[len(PROGRAMS), len(OPERATIONS)])
    for axes, title, rows in zip(panels, ("Whole programs", "Operations, with a point for each case"), (PROGRAMS, OPERATIONS)):
        for place, (_, group, name) in enumerate(rows):
            for ratio in ratios(cases(group, name), "PyTorch"):
                axes.plot(min(ratio, TICKS[-1]), place, "o" if ratio < TICKS[-1] else ">", color="#00798c" if ratio >= 1 else "#d1495b", alpha=0.7)
        axes.axvline(1, color="black", linewidth=1)
        axes.set(xscale="log", title=title, ylim=(len(rows) - 0.5, -0.5))
        axes.set_yticks(range(len(rows)), [row.title for row in rows])
        axes.set_xticks(TICKS, map(str, TICKS))
        axes.minorticks_off()
        axes.grid(color="#e6e6e6")
    panels[-1].set_xlabel("speed over PyTorch; a triangle lies beyond the scale")
    return figure


def contractions() -> Figure:
    figure = Figure(figsize=(10, 9), layout="constrained")
    panels = figure.subplots(len(PEAK_FLOPS), 1, sharex=True)
    for (kind, peak), axes in zip(PEAK_FLOPS.items(), panels):
        own = cases(f"tccg {kind}")
        roof = [min(peak, case["flops"] / case["bytes"] * BYTES_PER_SECOND[card("contractions")]) / 1e12 for case in own]
        axes.bar(range(len(own)), roof, color="#e6e6e6", label="roofline")
        for peer, (marker, colour) in MARKERS.items():
            points = [(i, case["flops"] / case["seconds"][peer] / 1e12) for i, case in enumerate(own) if peer in case["seconds"]]
            if points:
                label = "cuBLAS GEMM, same M, N, K" if peer == "cuBLAS" else peer
                axes.plot(*zip(*points), marker, color=colour, label=label, zorder=4 if peer == "weft" else 3)
        axes.set(yscale="log", ylabel=f"{kind}, TFLOP/s")
        axes.set_xticks(range(len(own)), [case["name"] for case in own], rotation=60, ha="right", fontsize=8)
    panels[0].legend(ncols=5, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)
    return figure


if __name__ == "__main__":
    for draw in programs, contractions:
        draw().savefig(ROOT / f"docs/{draw.__name__}.png", dpi=90)
