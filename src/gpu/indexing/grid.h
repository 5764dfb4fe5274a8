// Loops over a grid, for operations whose addresses depend on data.
#pragma once

#include "../../core/support/divisor.h"
#include "../common/gpu.h"
#include "../common/ptx.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

inline constexpr unsigned kWholeWarp = ~0U;

/// These kernels share the element-wise family's limit on blocks, but choose their own shared memory.
inline LaunchSettings gridSettings(Gpu& gpu) {
  LaunchSettings settings = gpu.settings(KernelFamily::Elementwise);
  settings.sharedMemory = LaunchSettings::kUnset;
  return settings;
}

template <class Body, class T = void>
struct GridParams {
  GridParams(const Grid& grid, const Body& given, T* target = nullptr)
      : body(given), out(target), size(grid.size()), inner(grid.inner, size), length(grid.length, size) {}

  struct Item {
    decltype(rowOf(std::declval<const Body&>(), 0, 0)) row;
    Index i;
  };

  __device__ WEFT_INLINE Item itemAt(Index flat) const {
    const Index i = inner.takeDigit(flat);
    const Index j = length.takeDigit(flat);
    return {rowOf(body, j, flat), i};
  }

  void listAddresses(AddressList& list) { list.add(body, out); }

  Body body;
  T* out;
  Index size;
  IndexDivisor inner;
  IndexDivisor length;
};

/// An early start gains a large grid nothing, and costs each of its short-lived blocks.
inline constexpr Index kMostEarlyVisits = Index{1} << 18;

template <class Body>
__global__ void __launch_bounds__(kDefaultBlock) forEachKernel(const __grid_constant__ GridParams<Body> params) {
  if (params.size <= kMostEarlyVisits) ptx::awaitEarlierKernels();
  WEFT_NO_UNROLL
  for (Index flat = Index{blockIdx.x} * kDefaultBlock + threadIdx.x; flat < params.size;
       flat += Index{gridDim.x} * kDefaultBlock) {
    const auto item = params.itemAt(flat);
    item.row(item.i);
  }
}

template <class Body>
void forEach(Gpu& gpu, const char* name, const Grid& grid, const Body& body, double /*cycles*/ = 0) {
  if (grid.size() == 0) return;
  describe(gpu, name, grid);
  gpu.launch(&forEachKernel<Body>, {grid, body}, gridSettings(gpu), ceilDiv(grid.size(), kDefaultBlock), kDefaultBlock,
             0, grid.size() <= kMostEarlyVisits ? LaunchOrder::Dependent : LaunchOrder::Serial);
}

inline constexpr int kGeneratedItems = 4;

/// A thread's loads are in flight together, as it stores nothing before it has all its values.
template <class Body, class T>
__global__ void __launch_bounds__(kDefaultBlock) generateKernel(const __grid_constant__ GridParams<Body, T> params) {
  constexpr Index kTile = kGeneratedItems * kDefaultBlock;
  WEFT_NO_UNROLL
  for (Index first = blockIdx.x * kTile + threadIdx.x; first < params.size; first += gridDim.x * kTile) {
    const auto itemAt = [&](int n) { return params.itemAt(min(first + n * kDefaultBlock, params.size - 1)); };
    const decltype(itemAt(0)) items[kGeneratedItems] = {itemAt(0), itemAt(1), itemAt(2), itemAt(3)};
    T values[kGeneratedItems];
    WEFT_UNROLL
    for (int n = 0; n < kGeneratedItems; ++n) values[n] = items[n].row(items[n].i);
    WEFT_UNROLL
    for (int n = 0; n < kGeneratedItems; ++n) {
      if (first + n * kDefaultBlock < params.size) params.out[first + n * kDefaultBlock] = values[n];
    }
  }
}

template <class T, class Body>
void generate(Gpu& gpu, const char* name, T* out, const Grid& grid, const Body& body) {
  if (grid.size() == 0) return;
  describe(gpu, name, grid);
  gpu.launch(&generateKernel<Body, T>, {grid, body, out}, gridSettings(gpu),
             ceilDiv(grid.size(), kGeneratedItems * kDefaultBlock), kDefaultBlock);
}

}  // namespace
}  // namespace weft::detail::gpu
#endif
