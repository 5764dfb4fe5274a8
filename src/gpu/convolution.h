// Convolution in up to three dimensions from a box of inputs in shared memory.
#pragma once

#include "../plan/convolution_tiles.h"
#include "evaluate_tree.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {

struct ConvolutionParams {
  static constexpr int kRank = ConvolutionTiles::kRank;
  static constexpr int kItems = 8;

  ConvolutionTiles::Edge edges[kRank];
  Divisor boxesAlong[kRank];
  Divisor inputsAlong[kRank];
  unsigned boxes;
  int inputs;
  int taps;
  Addresses<3> origins;
  Space<3> outer;
};

template <class W>
struct alignas(sizeof(W) <= 4 ? 8 : 16) Tap {
  W weight;
  int offset;
};

template <class T>
class ConvolutionBox {
  using W = AccumulatorOf<T>;
  static constexpr int kRank = ConvolutionParams::kRank;
  static constexpr int kItems = ConvolutionParams::kItems;

 public:
  __device__ static void loadTaps(const ConvolutionParams& params) {
    for (int tap = threadIdx.x; tap < params.taps; tap += blockDim.x) {
      Index address = params.origins.at[2];
      int offset = 0;
      for (int edge = 0, rest = tap, pitch = 1; edge < kRank;
           rest /= params.edges[edge].taps, pitch *= params.edges[edge++].inputs()) {
        address += rest % params.edges[edge].taps * params.edges[edge].strides[2];
        offset += rest % params.edges[edge].taps * pitch;
      }
      sharedMemory<Tap<W>>()[tap] = {convert<W>(*pointerAt<const T>(address)), offset};
    }
  }

  __device__ ConvolutionBox(const ConvolutionParams& params, unsigned box) : params_(params), corner_(params.origins) {
    WEFT_UNROLL
    for (int i = 0; i < kRank; ++i) {
      const auto& edge = params.edges[i];
      const unsigned rest = params.boxesAlong[i].divide(box);
      const Index first = Index{box - rest * params.boxesAlong[i].value()} << edge.bits;
      corner_.at[0] += first * edge.strides[0];
      corner_.at[1] += first * edge.strides[1];
      results_[i] = static_cast<unsigned>(min(edge.extent - first, Index{1} << edge.bits));
      box = rest;
    }
    corner_ = params.outer.offset(corner_, box);
  }

  __device__ void loadInputs() const {
    constexpr int kBatch = 4;
    for (int first = threadIdx.x; first < params_.inputs; first += kBatch * blockDim.x) {
      T values[kBatch];
      WEFT_UNROLL
      for (int i = 0; i < kBatch; ++i) values[i] = input(first + i * blockDim.x);
      WEFT_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        if (first + i * static_cast<int>(blockDim.x) < params_.inputs)
          inputs()[first + i * blockDim.x] = convert<W>(values[i]);
      }
    }
  }

  __device__ void storeResults() const {
    Result results[kItems];
    W sums[kItems];
    WEFT_UNROLL
    for (int i = 0; i < kItems; ++i) {
      results[i] = result(threadIdx.x + i * blockDim.x);
      sums[i] = zero<W>();
    }
    for (int index = 0; index < params_.taps; ++index) {
      const Tap<W> tap = sharedMemory<Tap<W>>()[index];
      WEFT_UNROLL
      for (int i = 0; i < kItems; ++i)
        sums[i] = math::multiplyAdd(inputs()[results[i].input + tap.offset], tap.weight, sums[i]);
    }
    WEFT_UNROLL
    for (int i = 0; i < kItems; ++i) {
      if (results[i].address != 0) *pointerAt<T>(results[i].address) = convert<T>(sums[i]);
    }
  }

 private:
  struct Result {
    Index address;  ///< 0 beyond the edge
    int input;
  };

  __device__ W* inputs() const { return reinterpret_cast<W*>(sharedMemory<Tap<W>>() + params_.taps); }

  __device__ WEFT_INLINE T input(unsigned index) const {
    Index address = corner_.at[1];
    bool exists = true;
    WEFT_UNROLL
    for (int i = 0; i < kRank; ++i) {
      const unsigned rest = i + 1 < kRank ? params_.inputsAlong[i].divide(index) : 0;
      const unsigned coordinate = index - rest * params_.inputsAlong[i].value();
      address += coordinate * params_.edges[i].strides[1];
      exists = exists && coordinate < results_[i] + params_.edges[i].taps - 1;
      index = rest;
    }
    return exists ? *pointerAt<const T>(address) : zero<T>();
  }

  __device__ WEFT_INLINE Result result(unsigned index) const {
    Result place{corner_.at[0], 0};
    bool exists = true;
    int pitch = 1;
    WEFT_UNROLL
    for (int i = 0; i < kRank; ++i) {
      const auto& edge = params_.edges[i];
      const unsigned coordinate = i + 1 < kRank ? index & ((1U << edge.bits) - 1) : index;
      place.address += coordinate * edge.strides[0];
      place.input += static_cast<int>(coordinate) * pitch;
      exists = exists && coordinate < results_[i];
      index >>= edge.bits;
      pitch *= edge.inputs();
    }
    return exists ? place : Result{0, 0};
  }

  const ConvolutionParams& params_;
  Addresses<3> corner_;
  unsigned results_[kRank];
};

template <class T>
__global__ void __launch_bounds__(kMaxBlock) convolutionKernel(const __grid_constant__ ConvolutionParams params) {
  ConvolutionBox<T>::loadTaps(params);
  for (unsigned index = blockIdx.x; index < params.boxes; index += gridDim.x) {
    const ConvolutionBox<T> box(params, index);
    box.loadInputs();
    __syncthreads();
    box.storeResults();
    __syncthreads();
  }
}

/// False if the kernel has too many dimensions, or its halo does not fit in shared memory.
template <class T>
bool tryConvolve(const Gpu& gpu, std::span<const Access> operands) {
  using W = AccumulatorOf<T>;
  const LaunchSettings settings = gpu.settings(KernelFamily::Convolution);
  const auto tiles = ConvolutionTiles::plan(operands, floorLog2(settings.threads() * ConvolutionParams::kItems));
  if (!tiles || tiles->outer.count() > kMaxLoops || tiles->boxes() > std::numeric_limits<int>::max()) return false;
  const Index shared = tiles->taps() * Index{sizeof(Tap<W>)} + tiles->inputs() * Index{sizeof(W)};
  if (shared > gpu.limits().sharedMemoryPerBlock) return false;
  const Nest nest(operands, ~operands[0].axes(), ColMajor);
  if (reportKernel(gpu, "convolution", operands, {&nest.kept, &nest.folded}, 2)) return true;

  ConvolutionParams params{{},
                           {},
                           {},
                           static_cast<unsigned>(tiles->boxes()),
                           static_cast<int>(tiles->inputs()),
                           static_cast<int>(tiles->taps()),
                           Addresses<3>(nest.addresses),
                           Space<3>(tiles->outer)};
  for (int i = 0; const auto& edge : tiles->edges) {
    params.edges[i] = edge;
    params.boxesAlong[i] = Divisor(static_cast<std::uint32_t>(ceilDiv(edge.extent, Index{1} << edge.bits)));
    params.inputsAlong[i++] = Divisor(edge.inputs());
  }
  // A block takes a few boxes, over which loading the taps is spread.
  const Index blocks = std::max(std::min<Index>(params.boxes, gpu.limits().residentThreads() / settings.threads()),
                                Index{params.boxes} / 4);
  gpu.launch(&convolutionKernel<T>, params, settings, blocks, settings.threads(), shared);
  return true;
}

}  // namespace weft::detail::gpu
#endif
