// The loops of a reduction or a scan.
#pragma once

#include "aliasing.h"

namespace weft::detail {

/// Plans `kernel` for a reduction of `axes` of an input with these extents. Operand 0 still has the result's axes,
/// which are `keptAxes` of the input.
WEFT_LIBRARY void planReduction(Program& program, Span<Access> operands, IndexSpan extents, IndexSpan axes,
                                IndexSpan keptAxes, int layout, FunctionRef<Nest&> kernel) {
  const bool isEmpty = product(extents) == 0;
  for (Access& leaf : operands.subspan(1)) leaf.type = isEmpty ? &kUnreadType : leaf.type;
  StrideEditor(operands.first(1), program).renumber(keptAxes);
  planGuarded(program, operands, false, [&] {
    AxisSet folded = 0;
    // The result repeats along the folded axes, so that they have loops even if no input is in memory.
    for (const Index axis : axes) {
      folded |= axisBit(axis);
      if (!isEmpty || axis == axes[0]) operands[0].add(static_cast<int>(axis), isEmpty ? 0 : extents[axis], 0);
    }
    Nest nest(operands, folded, layout);
    kernel(nest);
  });
}

/// Plans `kernel` for a scan, whose axis is then a single loop.
WEFT_LIBRARY void planScan(Program& program, Span<Access> operands, int axis, int layout, FunctionRef<Nest&> kernel) {
  const auto straighten = [axis](StrideEditor& strides) { strides.straighten(axis); };
  writeThroughView(program, operands[0], straighten, [&](const Access& straight) {
    operands[0] = straight;
    StrideEditor(operands.subspan(1), program).straighten(axis);
    planGuarded(program, operands, true, [&] {
      Nest nest(operands, axisBit(axis), layout);
      kernel(nest);
    });
  });
}

}  // namespace weft::detail
