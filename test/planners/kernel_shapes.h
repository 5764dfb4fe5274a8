// The contraction kernels as the planner sees them, for tests without nvcc. A test that has it checks these numbers.
#pragma once

#include "src/gpu/contraction/search.h"

namespace test {

constexpr weft::detail::KernelShape kernelShapeOf(weft::detail::ContractionKernel kernel, int size,
                                                  int multiprocessors) {
  using enum weft::detail::ContractionKernel;
  const int depth = std::min(128 / size, 32);
  if (kernel == Mma128) return {kernel, 128, 32, depth, multiprocessors, size == 8 ? 3 : 4};
  if (kernel == Mma32) return {kernel, 32, 32, depth, multiprocessors, 8};
  const bool isWide = kernel == Wgmma128;
  const int columns = !isWide ? 32 : size == 8 ? 96 : 128;
  return {kernel,
          128,
          columns,
          128 / size,
          multiprocessors,
          isWide ? 1 : 2,
          !isWide && size < 8,
          isWide && size != 4,
          isWide && size == 4,
          isWide ? 2 : 4,
          size == 4 ? 256 : 128};
}

inline weft::detail::KernelShapes kernelsOfH100(weft::Index size) {
  using enum weft::detail::ContractionKernel;
  const auto shapeOf = [size](weft::detail::ContractionKernel kernel) {
    constexpr int kMultiprocessors = 132;
    weft::detail::KernelShape shape = kernelShapeOf(kernel, static_cast<int>(size), kMultiprocessors);
    shape.stages = {3, 3};
    return shape;
  };
  return {shapeOf(Mma128), shapeOf(Mma128), std::array{shapeOf(Wgmma32), shapeOf(Wgmma128)}, shapeOf(Mma32)};
}

}  // namespace test
