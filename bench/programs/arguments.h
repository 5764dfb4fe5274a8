// PyTorch's tensors, as networks_peer.py passes them.
#pragma once

#include <weft/Tensor>

namespace bench {

#if defined(__CUDACC__)
using Device = weft::GpuDevice;
#else
using Device = weft::DefaultDevice;
#endif

/// Dense and row-major.
struct Argument {
  template <class T, int Rank>
  weft::TensorMap<weft::Tensor<T, Rank, weft::RowMajor>> as() const {
    std::array<weft::Index, Rank> own{};
    std::copy_n(extents, Rank, own.begin());
    return {static_cast<T*>(data), own};
  }

  void* data;
  weft::Index extents[4];
};

}  // namespace bench

/// Each program takes the device, its tensors with the results first, and one number.
#define WEFT_PROGRAM(name) \
  extern "C" void name(const bench::Device& device, const bench::Argument* in, [[maybe_unused]] int option)
