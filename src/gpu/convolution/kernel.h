// Convolution in up to three dimensions from a box of inputs in shared memory.
#pragma once

#include "../common/evaluate_tree.h"
#include "../common/ptx.h"
#include "../staged/reduce.h"
#include "plan.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

/// An element of a box. Its coordinates are packed into fields that each have a spare top bit, so that one subtraction
/// compares them all with the box's limits.
struct alignas(8) BoxPlace {
  int offset;
  unsigned coordinates;
};

struct ConvolutionParams {
  static constexpr int kRank = ConvolutionTiles::kRank;
  static constexpr int kItems = 16;

  /// A result, and the first of its inputs in shared memory. Indices with no bit in common have places that add up.
  struct Result {
    BoxPlace place;
    int input;
  };

  EIGEN_DEVICE_FUNC Result resultAt(unsigned index) const {
    Result result{};
    for (int i = 0, pitch = 1; i < kRank; index >>= edges[i].bits, pitch *= edges[i++].inputs()) {
      const int coordinate = static_cast<int>(index & ((1U << edges[i].bits) - 1));
      result.place.offset += coordinate * static_cast<int>(edges[i].strides[0]);
      result.place.coordinates += coordinate << fields[i];
      result.input += coordinate * pitch;
    }
    return index == 0 ? result : Result{{0, 1U << fields[kRank]}, 0};
  }

  __device__ bool isWithin(unsigned coordinates, unsigned limits) const {
    return ((limits - coordinates) & spareBits) == spareBits;
  }

  void listAddresses(AddressList& list) { list.add(origins); }

  ConvolutionTiles::Edge edges[kRank];
  Divisor boxesAlong[kRank];
  int fields[kRank + 1];  ///< the last one is set in a place beyond the box
  unsigned spareBits;
  Result items[kItems];
  unsigned boxes;
  int inputs;
  int taps;
  Addresses<3> origins;
  LoopParams<3> outer;
};

template <class W>
struct alignas(sizeof(W) <= 4 ? 8 : 16) Tap {
  W weight;
  int offset;
};

/// Shared memory holds the taps, the inputs of two boxes, and their places in a box.
template <class T>
class ConvolutionBox {
  using W = AccumulatorOf<T>;
  static constexpr int kRank = ConvolutionParams::kRank;
  static constexpr int kItems = ConvolutionParams::kItems;

 public:
  EIGEN_DEVICE_FUNC static Index placesAt(Index taps, Index inputs) {
    return roundUp<Index>(taps * sizeof(Tap<W>) + 2 * inputs * sizeof(W), sizeof(BoxPlace));
  }

  __device__ static void fillTables(const ConvolutionParams& params) {
    for (int index = threadIdx.x; index < params.inputs; index += blockDim.x) {
      Index address = params.origins.at[2];
      int offset = 0;
      BoxPlace place{};
      WEFT_NO_UNROLL
      for (int i = 0, tap = index, input = index, pitch = 1; i < kRank; ++i) {
        const auto& edge = params.edges[i];
        address += tap % edge.taps * edge.strides[2];
        offset += tap % edge.taps * pitch;
        place.offset += input % edge.inputs() * static_cast<int>(edge.strides[1]);
        place.coordinates += input % edge.inputs() << params.fields[i];
        tap /= edge.taps;
        input /= edge.inputs();
        pitch *= edge.inputs();
      }
      if (index < params.taps) sharedMemory<Tap<W>>()[index] = {convert<W>(*pointerAt<const T>(address)), offset};
      places(params)[index] = place;
    }
  }

  __device__ ConvolutionBox(const ConvolutionParams& params, unsigned box, int buffer)
      : params_(params),
        buffer_(buffer),
        corner_(params.origins),
        lastResult_(params.spareBits),
        lastInput_(params.spareBits) {
    WEFT_UNROLL
    for (int i = 0; i < kRank; ++i) {
      const auto& edge = params.edges[i];
      const unsigned rest = params.boxesAlong[i].divide(box);
      const Index first = Index{box - rest * params.boxesAlong[i].value()} << edge.bits;
      corner_.at[0] += first * edge.strides[0];
      corner_.at[1] += first * edge.strides[1];
      const auto last = static_cast<unsigned>(min(edge.extent - first, Index{1} << edge.bits)) - 1;
      lastResult_ += last << params.fields[i];
      lastInput_ += (last + edge.taps - 1) << params.fields[i];
      box = rest;
    }
    corner_ = params.outer.offset(corner_, box);
  }

  __device__ void startLoading() const {
#pragma unroll 4
    for (int index = threadIdx.x; index < params_.inputs; index += static_cast<int>(blockDim.x)) {
      const BoxPlace place = places(params_)[index];
      const Index address = corner_.at[1] + (params_.isWithin(place.coordinates, lastInput_) ? place.offset : 0);
      if constexpr (ptx::kArchitecture >= 800 && std::is_arithmetic_v<T> && sizeof(T) >= 4) {
        ptx::copyAsync<sizeof(T)>(inputs() + index, address, true);
      } else {
        inputs()[index] = convert<W>(*pointerAt<const T>(address));
      }
    }
  }

  __device__ void storeResults(const ConvolutionParams::Result& own) const {
    W sums[kItems];
    WEFT_UNROLL
    for (W& sum : sums) sum = zero<W>();
    for (int index = 0; index < params_.taps; ++index) {
      const Tap<W> tap = sharedMemory<Tap<W>>()[index];
      const W* first = inputs() + own.input + tap.offset;
      WEFT_UNROLL
      for (int i = 0; i < kItems; ++i) sums[i] = math::multiplyAdd(first[params_.items[i].input], tap.weight, sums[i]);
    }
    WEFT_UNROLL
    for (int i = 0; i < kItems; ++i) {
      const BoxPlace& item = params_.items[i].place;
      if (params_.isWithin(own.place.coordinates | item.coordinates, lastResult_)) {
        *pointerAt<T>(corner_.at[0] + (own.place.offset + item.offset)) = convert<T>(sums[i]);
      }
    }
  }

 private:
  __device__ W* inputs() const {
    return reinterpret_cast<W*>(sharedMemory<Tap<W>>() + params_.taps) + buffer_ * params_.inputs;
  }
  __device__ static BoxPlace* places(const ConvolutionParams& params) {
    return sharedMemory<BoxPlace>(static_cast<int>(placesAt(params.taps, params.inputs)));
  }

  const ConvolutionParams& params_;
  int buffer_;
  Addresses<3> corner_;
  unsigned lastResult_;
  unsigned lastInput_;
};

template <class T>
__global__ void __launch_bounds__(kMaxBlock) convolutionKernel(const __grid_constant__ ConvolutionParams params) {
  ConvolutionBox<T>::fillTables(params);
  const ConvolutionParams::Result own = params.resultAt(threadIdx.x);
  ConvolutionBox<T>(params, blockIdx.x, 0).startLoading();
  int buffer = 0;
  for (unsigned index = blockIdx.x; index < params.boxes; index += gridDim.x, buffer ^= 1) {
    ptx::awaitCopies();
    __syncthreads();
    if (index + gridDim.x < params.boxes) ConvolutionBox<T>(params, index + gridDim.x, buffer ^ 1).startLoading();
    ConvolutionBox<T>(params, index, buffer).storeResults(own);
  }
}

/// False if the kernel has too many dimensions, or a box does not fit in shared memory or in 32-bit offsets.
template <class T>
bool tryConvolve(Gpu& gpu, Span<const Access> operands) {
  constexpr Index kWaves = 8;
  const LaunchSettings settings = gpu.settings(KernelFamily::Convolution);
  const auto tiles = ConvolutionTiles::plan(operands, floorLog2(Index{settings.threads()} * ConvolutionParams::kItems));
  constexpr Index kLargest = std::numeric_limits<int>::max();
  if (!tiles || tiles->outer.count() > kMaxLoops || tiles->boxes() > kLargest || tiles->reach() > kLargest)
    return false;
  const Index shared =
      ConvolutionBox<T>::placesAt(tiles->taps(), tiles->inputs()) + tiles->inputs() * Index{sizeof(BoxPlace)};
  if (shared > gpu.limits().sharedMemoryPerBlock) return false;
  const Nest nest(operands, ~operands[0].axes(), ColMajor);
  describe(gpu, "convolution", operands, {&nest.kept, &nest.folded}, 2);

  ConvolutionParams params{{},
                           {},
                           {},
                           0,
                           {},
                           static_cast<unsigned>(tiles->boxes()),
                           static_cast<int>(tiles->inputs()),
                           static_cast<int>(tiles->taps()),
                           Addresses<3>(nest.addresses),
                           LoopParams<3>(tiles->outer)};
  for (int i = 0; const auto& edge : tiles->edges) {
    params.edges[i] = edge;
    params.boxesAlong[i] = Divisor(static_cast<std::uint32_t>(ceilDiv(edge.extent, Index{1} << edge.bits)));
    params.fields[i + 1] = params.fields[i] + ceilLog2(edge.inputs()) + 1;
    params.spareBits |= 1U << (params.fields[++i] - 1);
  }
  params.spareBits |= 2U << params.fields[ConvolutionParams::kRank];
  for (int i = 0; i < ConvolutionParams::kItems; ++i) params.items[i] = params.resultAt(i * settings.threads());
  // A block takes many boxes, over which filling its tables is spread.
  const Index resident = gpu.limits().residentThreads() / settings.threads();
  const Index blocks =
      std::min<Index>(params.boxes, std::clamp<Index>(params.boxes / 32, resident / 2, kWaves * resident));
  gpu.launch(&convolutionKernel<T>, params, settings, blocks, settings.threads(), shared);
  return true;
}

}  // namespace

inline namespace WEFT_ENTRY_ABI {

template <class T>
void convolve(Gpu& gpu, Span<const Access> operands) {
  if (!tryConvolve<T>(gpu, operands)) sumTerms<T>(gpu, operands);
}

}  // namespace WEFT_ENTRY_ABI
}  // namespace weft::detail::gpu
#endif
