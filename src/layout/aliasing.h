#pragma once

#include <numeric>

#include "../core/address_range.h"
#include "../core/support/function_ref.h"
#include "nest.h"

namespace weft::detail {

inline AddressRange rangeOf(const Access& access) {
  AddressRange range{access.address, access.address + access.type->size};
  for (const Mode& mode : access.modes) (mode.stride < 0 ? range.begin : range.end) += (mode.extent - 1) * mode.stride;
  return range;
}

/// Whether two accesses keep apart modulo the common divisor of their strides from `least` up.
WEFT_LIBRARY bool areInterleaved(const Access& a, const Access& b, Index least) {
  Index period = 0;
  const auto rangeInPeriod = [&](const Access& access) {
    AddressRange range{access.address, access.address + access.type->size};
    for (const Mode& mode : access.modes) {
      if (std::abs(mode.stride) >= least) {
        period = std::gcd(period, mode.stride);
      } else {
        (mode.stride < 0 ? range.begin : range.end) += (mode.extent - 1) * mode.stride;
      }
    }
    return range;
  };
  const AddressRange first = rangeInPeriod(a);
  const AddressRange second = rangeInPeriod(b);
  if (period == 0) return false;
  const Index phase = ((second.begin - first.begin) % period + period) % period;
  return phase >= first.end - first.begin && phase + second.end - second.begin <= period;
}

/// False only if the two share no byte.
WEFT_LIBRARY bool mayOverlap(const Access& a, const Access& b) {
  if (a.type->size == 0 || b.type->size == 0) return false;
  const AddressRange first = rangeOf(a);
  const AddressRange second = rangeOf(b);
  if (!first.overlaps(second)) return false;
  // Two bands of rows of a column-major matrix, say, lie between each other.
  const auto separates = [&](const Mode& mode) { return areInterleaved(a, b, std::abs(mode.stride)); };
  return !areInterleaved(a, b, 0) && std::none_of(a.modes.begin(), a.modes.end(), separates);
}

/// Whether writing operand 0 could change an input before it is read. `readsInPlace`: the kernel reads each element
/// before it writes the one at the same coordinates.
inline bool hasHazard(Span<const Access> operands, bool readsInPlace) {
  return std::any_of(operands.begin() + 1, operands.end(), [&](const Access& input) {
    return mayOverlap(operands[0], input) && !(readsInPlace && isSameMapping(operands[0], input));
  });
}

/// Plans a kernel on operands that are reconciled and safe: after a hazard it writes a temporary, which is then copied.
WEFT_LIBRARY void planGuarded(Program& program, Span<Access> operands, bool readsInPlace, FunctionRef<> kernel) {
  reconcile(operands, program);
  if (!hasHazard(operands, readsInPlace)) return kernel();
  const Access target = operands[0];
  const Access temporary = program.temporaries().like(target, layoutOf(target));
  operands[0] = temporary;
  kernel();
  program.copy(target, temporary);
}

/// Whether two coordinates have one address.
WEFT_LIBRARY bool overlapsItself(const Access& access) {
  Modes modes = sortedByStride(access.modes);
  for (Mode& mode : modes) mode.stride = std::abs(mode.stride);
  Index span = 0;
  bool isNested = true;
  for (const Mode& mode : modes) {
    if (mode.stride == 0) return true;
    isNested = isNested && mode.stride > span;
    span += (mode.extent - 1) * mode.stride;
  }
  if (isNested) return false;
  if (access.distinct() > span / access.type->size + 1) return true;

  // Strides that interleave are rare enough to be settled by trying every element.
  const Loops loops = loopsOver({&access, 1}, ~AxisSet{0}, ColMajor);
  PerSlot offsets(loops.size());
  for (Index i = 0; i < loops.size(); ++i) offsets[i] = loops.offsetAt(i, 0);
  std::sort(offsets.begin(), offsets.end());
  return std::adjacent_find(offsets.begin(), offsets.end()) != offsets.end();
}

}  // namespace weft::detail
