"""Shows weft's tensors and maps in GDB. Load it with `source weft_printers.py`."""
import math
import re
import struct
from collections.abc import Iterator

import gdb

KINDS = re.compile(r"weft::(Tensor|TensorFixedSize|TensorMap|StridedMap|PinnedTensor|GpuTensor)<.*>")
SHAPE = re.compile(r", (?:(\d+)|weft::Sizes<([^>]*)> ?), (\d+)")  # the rank or the extents, and the options
ROW_MAJOR = 1


def integers(array: gdb.Value, rank: int) -> list[int]:
    """The elements of a std::array, whose members each standard library names differently."""
    if rank == 0:
        return []
    kind = array.type.strip_typedefs().template_argument(0)
    return [int(array.address.reinterpret_cast(kind.pointer())[axis]) for axis in range(rank)]


def number(value: gdb.Value) -> gdb.Value:
    """Eigen's 16-bit floats are structs of bits."""
    name = value.type.strip_typedefs().unqualified().name
    if name not in ("Eigen::half", "Eigen::bfloat16"):
        return value
    bits = bytes(gdb.selected_inferior().read_memory(value.address, 2))
    wide = struct.unpack("e", bits)[0] if name == "Eigen::half" else struct.unpack("f", b"\0\0" + bits)[0]
    return gdb.Value(wide).cast(gdb.lookup_type("float"))


class TensorPrinter:
    def __init__(self, value: gdb.Value, kind: str) -> None:
        self.kind = kind
        own = value.type.strip_typedefs().unqualified()
        if kind == "Tensor":
            pointer = own.template_argument(0).pointer()
            self.data = value["elements_"]["block_"].address.reinterpret_cast(pointer.pointer()).dereference()
        else:
            self.data = value["elements_"][0].address if kind == "TensorFixedSize" else value["data_"]

        # The type that a map names may never have been instantiated, so only its spelling is known.
        shape = SHAPE.findall(own.tag)[-1]
        if shape[0]:
            self.extents = integers(value["dimensions_"], int(shape[0]))
        else:
            self.extents = [int(extent) for extent in re.findall(r"\d+", shape[1])]
        axes = range(len(self.extents))
        if kind == "StridedMap":
            self.strides = integers(value["strides_"], len(axes))
        else:
            is_row_major = int(shape[2]) & ROW_MAJOR
            self.strides = [math.prod(self.extents[axis + 1:] if is_row_major else self.extents[:axis]) for axis in axes]

    def to_string(self) -> str:
        title = f"weft::{self.kind} of {self.data.type.strip_typedefs().target().strip_typedefs().unqualified()} {self.extents}"
        if self.kind == "GpuTensor":
            return title
        try:
            return f"{title} = {self.nested(0, 0, iter(range(gdb.parameter('print elements') or 1 << 62)))}"
        except gdb.MemoryError:
            return f"{title} at {self.data}, which the host cannot read"

    def nested(self, axis: int, offset: int, allowance: Iterator[int]) -> str:
        """Each element or inner list spends one of the allowance, so an uninitialised tensor prints quickly too."""
        if axis == len(self.extents):
            return str(number(self.data[offset]))
        parts = []
        for position in range(self.extents[axis]):
            if next(allowance, None) is None:
                parts.append("...")
                break
            parts.append(self.nested(axis + 1, offset + position * self.strides[axis], allowance))
        return "{" + ", ".join(parts) + "}"


def find_printer(value: gdb.Value) -> TensorPrinter | None:
    if value.type.strip_typedefs().code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        value = value.referenced_value()
    found = KINDS.fullmatch(value.type.strip_typedefs().unqualified().tag or "")
    return TensorPrinter(value, found[1]) if found and value.address is not None else None


gdb.pretty_printers.append(find_printer)
