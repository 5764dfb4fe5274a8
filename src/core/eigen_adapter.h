// The one place that names Eigen's internals, so that a new Eigen release touches one file.
#pragma once

#include "config.h"

#include <type_traits>
#include <unsupported/Eigen/SpecialFunctions>

#if __has_include(<Eigen/ThreadPool>)
#include <Eigen/ThreadPool>
#else
#include <unsupported/Eigen/CXX11/ThreadPool>
#endif

namespace weft::detail {

/// Packet primitives (`eigen::padd`), functors (`eigen::scalar_exp_op`) and their traits.
namespace eigen = Eigen::internal;

inline namespace WEFT_ABI {

/// Deduction drops the attributes of a vector type, which GCC would warn about in every template argument.
template <class P>
P withoutAttributes(P packet);

template <class T>
using Packet = decltype(withoutAttributes(typename eigen::packet_traits<T>::type()));

/// Lanes in a CPU packet of T. nvcc's host pass has no CPU packets.
template <class T>
inline constexpr int kPacketSize = (!WEFT_HAS_CUDA && eigen::packet_traits<T>::Vectorizable && !std::is_same_v<T, bool>)
                                       ? int{eigen::packet_traits<T>::size}
                                       : 1;

#if defined(EIGEN_VECTORIZE_AVX512) || defined(__aarch64__)
inline constexpr int kVectorRegisters = 32;
#else
inline constexpr int kVectorRegisters = 16;
#endif

/// Whether `f.packetOp` may be called: weft's functors say so themselves, others through Eigen's `functor_traits`.
template <class F>
constexpr bool hasPacketOp() {
  if constexpr (requires { F::kHasPacketOp; }) {
    return F::kHasPacketOp;
  } else {
    return eigen::functor_traits<F>::PacketAccess;
  }
}

}  // namespace WEFT_ABI
}  // namespace weft::detail
