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

template <class T>
using Packet = typename eigen::packet_traits<T>::type;

/// Lanes in a CPU packet of T. nvcc's host pass has no CPU packets.
template <class T>
inline constexpr int kPacketSize = (!WEFT_HAS_CUDA && eigen::packet_traits<T>::Vectorizable && !std::is_same_v<T, bool>)
                                       ? int{eigen::packet_traits<T>::size}
                                       : 1;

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
