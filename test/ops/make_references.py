"""Writes test/data/references.npz: inputs, and what NumPy, SciPy, PyTorch and torchvision make of them."""
import pathlib

import numpy as np
import torch
from scipy import ndimage
from torch.nn import functional
from torchvision.ops import nms

random = np.random.default_rng(1)
ends = [0.0, -0.0, 1, -1, 1e-20, 30, -30, np.inf, -np.inf, np.nan]
out = {"x": np.concatenate([random.normal(size=14) * 1.5, ends]), "y": np.concatenate([random.normal(size=14), [0.1, -3, 0.1, np.inf, 0, 7, -7, np.inf, -np.inf, 1]])}
on_cuts = [complex(real, imag) for real in (2, -2, 0.5) for imag in (0.0, -0.0)] + [complex(0.0, 2), complex(-0.0, -2), 1e-9 + 1e-9j]
out["z"] = np.concatenate([random.normal(size=12) * 2 + 2j * random.normal(size=12), on_cuts])

with np.errstate(all="ignore"):
    for name in ["sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh", "atanh", "log10"]:
        out[name] = getattr(np, name)(out["x"])
        out[f"complex {name}"] = getattr(np, name)(out["z"])
    out |= {name: getattr(np, name)(out["x"]) for name in ("trunc", "signbit")}
    binary = {name: name for name in ["atan2", "hypot", "copysign", "nextafter", "logaddexp"]} | {"floorDivide": "floor_divide", "floorRemainder": "remainder"}
    out |= {ours: getattr(np, theirs)(out["x"], out["y"]) for ours, theirs in binary.items()}

out["finite"] = out["x"][:-3]
finite = torch.tensor(out["finite"])
images = torch.tensor(random.normal(size=(2, 4, 6, 5)))
torch_results = {
    "gelu": functional.gelu(finite),
    "geluTanh": functional.gelu(finite, approximate="tanh"),
    "silu": functional.silu(finite),
    "softplus": functional.softplus(finite, threshold=700),
}
on_images = {
    "images": images,
    "prelu": functional.prelu(images, torch.arange(4.0).double()),
    "rmsNorm": functional.rms_norm(images.movedim(1, 3), [4], torch.arange(4.0).double(), 0.01).movedim(3, 1),
    "localResponseNorm": functional.local_response_norm(images, 3, 3 * 0.2, 0.75, 2),
    "maxPool": functional.max_pool2d(images, 3, 2, 1),
    "avgPool": functional.avg_pool2d(images, 3, 2, 1, count_include_pad=False),
    "area": functional.interpolate(images.repeat_interleave(4, 2).repeat_interleave(7, 3), (4, 7), mode="area"),
    "nearest": functional.interpolate(images, (4, 11), mode="nearest-exact"),
}
for mode in "bilinear", "bicubic":
    on_images |= {mode + " aligned" * aligns: functional.interpolate(images, (4, 11), mode=mode, align_corners=aligns) for aligns in (False, True)}
torch_results |= {name: values.movedim(1, 3) for name, values in on_images.items()}

corners = torch.tensor(random.integers(0, 240, (4500, 2))).float()
boxes = torch.cat([corners, corners + torch.tensor(random.integers(10, 16, (4500, 2)))], 1)
scores = torch.tensor(random.permutation(4500)).float()
torch_results |= {"boxes": boxes.byte(), "scores": scores.short(), "nonMaxSuppression": nms(boxes, scores, 0.37).short()}
out |= {name: values.numpy() for name, values in torch_results.items()}

out["filter"] = random.normal(size=(3, 3, 4))
out["dilation2d"] = ndimage.grey_dilation(out["images"][..., 0], structure=out["filter"][None, ::-1, ::-1, 0], mode="constant", cval=-np.inf)
out["crops"] = np.array([[0.1, 0.2, 0.9, 0.7], [0.8, -0.3, 0.3, 1.0]])
places = [np.meshgrid(np.linspace(top, bottom, 3) * 5, np.linspace(left, right, 4) * 4, indexing="ij") for top, left, bottom, right in out["crops"]]
out["cropAndResize"] = np.array([ndimage.map_coordinates(out["images"][1 - i, ..., 0], at, order=1, cval=9) for i, at in enumerate(places)])

np.savez_compressed(pathlib.Path(__file__).parents[1] / "data/references.npz", allow_pickle=False, **out)
