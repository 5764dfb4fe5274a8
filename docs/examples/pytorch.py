"""Runs a weft expression on PyTorch's CUDA tensors and stream, without a copy either way.

usage: pytorch.py LIBRARY

LIBRARY is pytorch.cu, built as a shared library. The exit status is 77 without PyTorch or a GPU.
"""
import ctypes
import sys
from ctypes import c_char_p, c_float, c_size_t, c_void_p, py_object

try:
    import torch
except ImportError:
    sys.exit(77)

open_capsule = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
make_capsule = ctypes.PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", ctypes.pythonapi))
CAPSULE_NAME = b"dltensor"


def scaled_softmax(library: ctypes.CDLL, x: torch.Tensor, peaks: torch.Tensor, scale: float) -> torch.Tensor:
    signature = ctypes.CFUNCTYPE(c_void_p, c_void_p, c_void_p, c_void_p, c_float, c_char_p, c_size_t)
    capsules = [torch.utils.dlpack.to_dlpack(tensor) for tensor in (x, peaks)]
    message = ctypes.create_string_buffer(500)
    result = signature(("scaledSoftmax", library))(
        torch.cuda.current_stream().cuda_stream, *(open_capsule(capsule, CAPSULE_NAME) for capsule in capsules),
        scale, message, len(message))
    if not result:
        raise ValueError(message.value.decode())
    return torch.from_dlpack(make_capsule(result, CAPSULE_NAME, None))


def main(path: str) -> None:
    library = ctypes.CDLL(path)
    with torch.cuda.stream(torch.cuda.Stream()):
        x, peaks = torch.zeros(3000, 2000, device="cuda"), torch.zeros(2000, device="cuda")
        scaled_softmax(library, x.t(), peaks, 1)  # Loading kernels may wait for the GPU, which would hide a race.
        torch.cuda._sleep(10**8)  # Work on any other stream would overtake what follows.
        view = x.normal_().t()[::2, 5:]
        result = scaled_softmax(library, view, peaks[::2], 0.5)
        torch.testing.assert_close(result, (view * 0.5).softmax(1))
        torch.testing.assert_close(peaks[::2], view.amax(1))
        print("weft and PyTorch agree on", result.device)
        try:
            scaled_softmax(library, view.double(), peaks[::2], 1)
        except ValueError as error:
            print("a wrong type is refused:", error)
        else:
            raise SystemExit("a wrong type was taken")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    if not torch.cuda.is_available():
        sys.exit(77)
    main(sys.argv[1])
