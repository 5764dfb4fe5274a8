// Cuts a Fourier transform over any axes into those that a back end has, with as few copies as it can.
#pragma once

#include "../core/transform.h"
#include "../program/program.h"
#include "aliasing.h"

namespace weft::detail {

struct TransformProblem {
  TransformKind kind;
  IndexSpan signal;  ///< its extents
  AxisSet axes;
  int halvedAxis;  ///< -1 for a complex signal
  int layout;
  const ElementType* realType;
  const ElementType* complexType;
};

/// Neighbouring axes that are transformed together, in memory whose axes have this order.
struct TransformPass {
  bool hasOrderOf(const TransformPass& other) const {
    return std::equal(order.begin(), order.end(), other.order.begin());
  }

  InlineVector<int, kMaxRank> order;
  int first = 0;
  int count = 0;
};

/// The passes from the signal to the spectrum.
WEFT_LIBRARY std::vector<TransformPass> passesOf(const TransformProblem& problem, TransformLimits limits) {
  TransformPass pass;
  AxisSet left = 0;
  for (const int axis : axesInLayout(allAxes(static_cast<int>(problem.signal.size())), problem.layout)) {
    if (problem.signal[axis] == 1 && axis != problem.halvedAxis) continue;
    pass.order.push(axis);
    left |= problem.axes & axisBit(axis);
  }
  std::vector<TransformPass> passes;
  const auto isLeft = [&left](int axis) { return contains(left, axis); };
  const int rank = static_cast<int>(pass.order.size());
  while (left != 0) {
    const bool halves = passes.empty() && problem.halvedAxis >= 0;
    const auto mayBegin = [&](int axis) { return halves ? axis == problem.halvedAxis : isLeft(axis); };
    const auto findRun = [&] {
      int* const first = std::find_if(pass.order.begin(), pass.order.end(), mayBegin);
      pass.first = static_cast<int>(first - pass.order.begin());
      pass.count =
          std::min(static_cast<int>(std::find_if_not(first, pass.order.end(), isLeft) - first), limits.mostAxes);
    };
    findRun();
    if (!limits.takesAnyStrides && pass.first != 0 && (halves || pass.first + pass.count != rank)) {
      std::stable_partition(pass.order.begin(), pass.order.end(), isLeft);
      std::stable_partition(pass.order.begin(), pass.order.end(), mayBegin);
      findRun();
    }
    for (int i = 0; i < pass.count; ++i) left &= ~axisBit(pass.order[pass.first + i]);
    passes.push_back(pass);
  }
  return passes;
}

/// `memory` is the input if that may be read where it lies, and `storeInput` writes it anywhere.
WEFT_LIBRARY void planTransform(Program& program, const TransformProblem& problem, TransformLimits limits,
                                const Access& target, const Access* memory, FunctionRef<const Access&> storeInput,
                                FunctionRef<const Transform&> append) {
  using Kind = TransformKind;
  std::vector<TransformPass> passes = passesOf(problem, limits);
  if (passes.empty()) return storeInput(target);
  if (problem.kind == Kind::ToReal) std::reverse(passes.begin(), passes.end());

  const auto denseAt = [&](Index address, const TransformPass& pass, bool isSignal) {
    Access dense;
    dense.address = address;
    dense.type = isSignal ? problem.realType : problem.complexType;
    for (const int axis : pass.order) {
      const Index extent = problem.signal[axis];
      dense.add(axis, axis == problem.halvedAxis && !isSignal ? halfSpectrum(extent) : extent, dense.distinctBytes());
    }
    return dense;
  };
  const auto temporary = [&](const TransformPass& pass, bool isSignal) {
    Access dense = denseAt(0, pass, isSignal);
    dense.address = program.temporaries().declare(dense.type, dense.distinct());
    return dense;
  };
  // cuFFT wants real numbers aligned as complex ones are.
  const auto suits = [&](const Access& given, const TransformPass& pass, bool isSignal) {
    return given.address % problem.complexType->size == 0 &&
           isSameMapping(given, denseAt(given.address, pass, isSignal));
  };
  const bool endsReal = problem.kind == Kind::ToReal;
  const Access result = suits(target, passes.back(), endsReal) ? target : temporary(passes.back(), endsReal);

  Access spectrum;
  for (const TransformPass& pass : passes) {
    const bool isFirst = &pass == &passes.front();
    if (isFirst || !pass.hasOrderOf((&pass)[-1])) {
      const Access next = !endsReal && pass.hasOrderOf(passes.back()) ? result : temporary(pass, false);
      if (!isFirst) program.copy(next, spectrum);
      spectrum = next;
    }
    const bool halves = pass.order[pass.first] == problem.halvedAxis;
    Transform job{halves                    ? problem.kind
                  : isInverse(problem.kind) ? Kind::Inverse
                                            : Kind::Forward,
                  1,
                  pass.count,
                  {1, 1, 1},
                  1,
                  spectrum.address,
                  halves && endsReal ? result.address : spectrum.address};
    if (isFirst) {
      const bool isSignal = job.kind == Kind::FromReal;
      const bool isThere = memory != nullptr && suits(*memory, pass, isSignal) &&
                           (!mayOverlap(*memory, spectrum) || isSameMapping(*memory, spectrum));
      const Access input = isThere ? *memory : isSignal ? temporary(pass, true) : spectrum;
      if (!isThere) storeInput(input);
      job.in = input.address;
    }
    for (int i = 0; i < static_cast<int>(pass.order.size()); ++i) {
      if (i >= pass.first && i < pass.first + pass.count) {
        job.lengths[i - pass.first] = problem.signal[pass.order[i]];
      } else {
        (i < pass.first ? job.inner : job.outer) *= spectrum.extent(pass.order[i]);
      }
    }
    append(job);
  }
  if (result.address != target.address) program.copy(target, result);
}

}  // namespace weft::detail
