"""Times scientific programs and decompositions in weft and in PyTorch, on one stream, and compares their outputs.

usage: science_peer.py LIBRARY [spectral] [decompositions] [dmrg]

LIBRARY is libscience_bench.so. Where PyTorch has several spellings, the fastest counts.
"""
import ctypes
import math
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, linalg

EDGE = 256
SITES, BOND, LANCZOS_STEPS, SWEEPS = 100, 32, 5, 8
Work = Callable[[], object]


def seconds(work: Work) -> float:
    """After a warm-up, the median of three runs of at least 20 ms or one call, each until the default device is idle."""
    synchronize = torch.get_device_module(torch.get_default_device()).synchronize

    def run(calls: int) -> float:
        synchronize()
        start = time.perf_counter()
        for _ in range(calls):
            work()
        synchronize()
        return (time.perf_counter() - start) / calls

    run(1)
    first = run(1)
    return statistics.median([first, run(1), run(1)] if first > 0.02 else [run(math.ceil(0.02 / first)) for _ in range(3)])


def address(tensor: Tensor) -> ctypes.c_void_p:
    return ctypes.c_void_p(tensor.data_ptr())


def report(name: str, ours: float, theirs: float, is_right: bool) -> float:
    print(f"{name}: {ours * 1e3:.4f} ms, PyTorch {theirs * 1e3:.4f} ms, {theirs / ours:.2f}", "" if is_right else "WRONG", flush=True)
    return theirs / ours if is_right else math.nan


def agree(ours: Tensor, theirs: Tensor, share: float) -> bool:
    return bool((ours - theirs).abs().max() <= share * theirs.abs().max())


def spectral(library: ctypes.CDLL, device: ctypes.c_void_p) -> list[float]:
    """PyTorch's factors hold the inverse's scale, which spares it a pass."""
    u, factors = torch.randn(EDGE, EDGE, EDGE), torch.rand(EDGE, EDGE, EDGE // 2 + 1) / 100 + 0.99
    scaled = factors / EDGE**3

    def diffuse() -> Tensor:
        return torch.fft.irfftn(torch.fft.rfftn(u).mul_(scaled), norm="forward")

    expected, step = diffuse(), partial(library.spectralStep, device, address(u), address(factors), EDGE)
    step()
    is_right = agree(u, expected, 1e-5)
    real = report("real spectral step", seconds(step), seconds(diffuse), is_right)

    psi, potential, kinetic = (torch.polar(torch.ones_like(u), 6 * torch.rand_like(u)) for _ in range(3))
    turned = kinetic / EDGE**3

    def propagate() -> Tensor:
        return torch.fft.ifftn(torch.fft.fftn(psi * potential).mul_(turned), norm="forward")

    expected = propagate()
    step = partial(library.splitStep, device, address(psi), address(potential), address(kinetic), EDGE)
    step()
    is_right = agree(psi, expected, 1e-5)
    return [real, report("complex split step", seconds(step), seconds(propagate), is_right)]


def rebuilt(name: str, a: Tensor, parts: list[Tensor], theirs: list[Tensor]) -> tuple[Tensor, Tensor]:
    """Two tensors that are equal if weft's results are right. Those that are not unique are multiplied together."""
    if name == "lu":
        return (parts[1] @ parts[2]).take_along_dim(parts[0][..., None], 1), a
    if name == "qr":
        return parts[0] @ parts[1].triu(), a
    if name == "eigh":
        return parts[1] * theirs[0][:, None] @ parts[1].mT, a
    if name == "svd":
        return parts[0] * (parts[1] + theirs[1])[:, None] / 2 @ parts[2], a
    return parts[0], theirs[0]


def decompositions(library: ctypes.CDLL, device: ctypes.c_void_p) -> list[float]:
    """The forms of PyTorch's functions that end in _ex do not wait to check for errors."""
    peers: dict[str, Callable[[Tensor], tuple[Tensor, ...]]] = {
        "cholesky": lambda a: linalg.cholesky_ex(a)[:1],
        "lu": linalg.lu,
        "qr": linalg.qr,
        "eigh": linalg.eigh,
        "svd": partial(linalg.svd, full_matrices=False),
        "solve": lambda a: linalg.solve_ex(a, a[..., :8])[:1],
        "inv": lambda a: linalg.inv_ex(a)[:1],
    }
    ratios = []
    for kind in torch.float32, torch.float64:
        for count, size in (1, 2048), (4096, 32):
            general = torch.randn(count, size, size, dtype=kind) / math.sqrt(size)
            definite = general @ general.mT + torch.eye(size)
            for name, peer in peers.items():
                a = general if name in ("lu", "qr", "svd") else definite
                theirs = list(peer(a))
                parts = [torch.zeros(part.shape, dtype=kind) for part in theirs]
                if name == "lu":
                    parts[0] = torch.zeros(count, size, dtype=torch.int64)
                work = partial(library.decompose, device, name.encode(), kind == torch.float64, address(a), count, size)
                work((ctypes.c_void_p * len(parts))(*map(address, parts)))
                is_right = agree(*rebuilt(name, a, parts, theirs), 8 * size * torch.finfo(kind).eps)
                ratios.append(report(f"{name}, {count} of {size}, {str(kind).removeprefix('torch.')}", seconds(partial(work, None)), seconds(partial(peer, a)), is_right))
    print(f"decompositions: median {statistics.median(ratios):.2f}, worst {min(ratios):.2f}")
    return ratios


def ground_energy(sweeps: int) -> float:
    """The algorithm of docs/examples/ising_chain.h, with each product in its best order."""
    double = partial(torch.tensor, dtype=torch.float64)
    one, x, z, none = double([[1, 0], [0, 1]]), double([[0, 1], [1, 0]]), double([[1, 0], [0, -1]]), double([[0, 0], [0, 0]])
    w = torch.stack([torch.stack(row) for row in ([one, none, none], [x, none, none], [-z, -x, one])]).transpose(0, 1)
    sites = [double([1, 0]).view(1, 2, 1)] * SITES
    behind, ahead = [double([1, 0, 0]).view(1, 3, 1)], [double([0, 0, 1]).view(1, 3, 1)]

    def absorb(site: Tensor) -> None:
        half = torch.tensordot(torch.tensordot(behind[-1], site, ([2], [0])), w, ([1, 2], [0, 3]))
        behind.append(torch.tensordot(site, half, ([0, 1], [0, 3])).transpose(1, 2))

    def minimise(pair: Tensor) -> tuple[Tensor, Tensor]:
        basis, projected = pair.new_zeros(LANCZOS_STEPS, pair.numel()), pair.new_zeros(LANCZOS_STEPS, LANCZOS_STEPS)
        state = pair.flatten()
        for step in range(LANCZOS_STEPS):
            weight = state @ state
            torch.mul(state, torch.where(weight > 1e-20, weight.rsqrt(), 0), out=basis[step])
            image = torch.tensordot(behind[-1], basis[step].view(pair.shape), ([2], [0]))
            image = torch.tensordot(torch.tensordot(image, w, ([1, 2], [0, 3])), w, ([3, 1], [0, 3]))
            state = torch.tensordot(image, ahead[-1], ([3, 1], [1, 2])).flatten()
            torch.mv(basis, state, out=projected[step])
            if step + 1 < LANCZOS_STEPS:
                state.addmv_(basis.T, projected[step], alpha=-1)
                state.addmv_(basis.T, basis @ state, alpha=-1)
        values, vectors = linalg.eigh(projected)
        return (vectors[:, 0] @ basis).view(pair.shape), values[0]

    for site in sites[:-2]:
        absorb(site)
    for _ in range(sweeps):
        sites, w, behind, ahead = [site.permute(2, 1, 0) for site in reversed(sites)], w.transpose(0, 1), ahead, behind
        for i in range(SITES - 1):
            pair, energy = minimise(torch.tensordot(sites[i], sites[i + 1], 1))
            u, s, vh = linalg.svd(pair.view(2 * len(pair), -1), full_matrices=False)
            sites[i], sites[i + 1] = u[:, :BOND].unflatten(0, (-1, 2)), (s[:BOND, None] * vh[:BOND]).unflatten(1, (2, -1))
            if i + 2 < SITES:
                absorb(sites[i])
                ahead.pop()
    return float(energy)


def dmrg(library: ctypes.CDLL, device: ctypes.c_void_p) -> list[float]:
    """One whole run each, after a warm-up of one sweep."""
    library.groundEnergy.restype = ctypes.c_double
    exact, times, errors = 1 - 1 / math.sin(math.pi / (4 * SITES + 2)), [], []
    runs: list[Callable[[int], float]] = [partial(library.groundEnergy, device, SITES), ground_energy]
    for run in runs:
        run(1)
        start = time.perf_counter()
        errors.append(run(SWEEPS) - exact)
        times.append(time.perf_counter() - start)
    print(f"the errors are {errors[0]:.1e} and {errors[1]:.1e}")
    return [report("ground state of an Ising chain", times[0], times[1], max(map(abs, errors)) < 1e-8)]


def main() -> None:
    parts = {part.__name__: part for part in (spectral, decompositions, dmrg)}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(parts):
        raise SystemExit(__doc__)
    torch.set_default_device("cuda")
    torch.manual_seed(1)
    print(torch.cuda.get_device_name(), "with PyTorch", torch.__version__)
    library = ctypes.CDLL(sys.argv[1])
    library.makeDevice.restype = ctypes.c_void_p
    with torch.cuda.stream(torch.cuda.Stream()), torch.inference_mode():
        device = ctypes.c_void_p(library.makeDevice(ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)))
        ratios = []
        for name in sys.argv[2:] or parts:
            print(f"# {name}")
            ratios += parts[name](library, device)
        library.freeDevice(device)
    sys.exit(1 if any(map(math.isnan, ratios)) else 0)


if __name__ == "__main__":
    main()
