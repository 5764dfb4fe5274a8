"""Plots contraction_bench's JSON lines: each case against its peers and the roofline.  usage: plot.py RESULTS IMAGE"""
import json
import sys

import matplotlib

matplotlib.use("Agg")
import matplotlib.pyplot as plt

# An H100 SXM: the bandwidth of cudaMemcpy, and what its tensor cores sustain. Float takes three TF32 products.
BYTES_PER_SECOND = 2.98e12
PEAK_FLOPS = {"float": 378e12 / 3, "double": 67e12, "half": 800e12}
MARKERS = {"weft": ("o", "#d1495b"), "cuBLAS": ("s", "#00798c"), "torch.einsum": ("^", "#edae49"), "Eigen": ("x", "#66717e")}


def main() -> None:
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    with open(sys.argv[1]) as results:
        cases = [json.loads(line) for line in results]
    types = [name for name in PEAK_FLOPS if any(case["type"] == name for case in cases)]
    figure, rows = plt.subplots(len(types), 1, figsize=(10, 2.6 * len(types) + 1.2), sharex=True, squeeze=False)
    for name, (axes,) in zip(types, rows):
        own = [case for case in cases if case["type"] == name]
        roof = [min(PEAK_FLOPS[name], case["flops"] / case["bytes"] * BYTES_PER_SECOND) / 1e12 for case in own]
        axes.bar(range(len(own)), roof, color="#e6e6e6", label="roofline")
        for peer, (marker, colour) in MARKERS.items():
            points = [(i, case["flops"] / case["seconds"][peer] / 1e12) for i, case in enumerate(own) if peer in case["seconds"]]
            if points:
                label = "cuBLAS GEMM, same M, N, K" if peer == "cuBLAS" else peer
                axes.plot(*zip(*points), marker, color=colour, label=label, zorder=4 if peer == "weft" else 3)
        axes.set(yscale="log", ylabel=f"{name}, TFLOP/s")
        axes.set_xticks(range(len(own)), [case["formula"] for case in own], rotation=60, ha="right", fontsize=8)
    rows[0][0].legend(ncols=5, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)
    figure.tight_layout()
    figure.savefig(sys.argv[2], dpi=90)


if __name__ == "__main__":
    main()
