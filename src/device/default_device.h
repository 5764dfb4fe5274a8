#pragma once

#include <algorithm>
#include <cstring>

#include "../core/forward.h"
#include "../core/support/host_array.h"

namespace weft {
namespace detail {

namespace sealed {

/// The members that both host devices have.
class HostDevice {
 public:
  void memcpy(void* to, const void* from, std::size_t bytes) const {
    if (bytes != 0) std::memcpy(to, from, bytes);
  }
  void memcpyHostToDevice(void* to, const void* from, std::size_t bytes) const { memcpy(to, from, bytes); }
  void memcpyDeviceToHost(void* to, const void* from, std::size_t bytes) const { memcpy(to, from, bytes); }
  void memset(void* to, int byte, std::size_t bytes) const {
    if (bytes != 0) std::memset(to, byte, bytes);
  }
  template <class T>
  void fill(T* begin, T* end, const std::type_identity_t<T>& value) const {
    std::fill(begin, end, value);
  }
  template <class T>
  T get(T data) const {
    return data;
  }

  void synchronize() const {}
  std::size_t firstLevelCacheSize() const { return static_cast<std::size_t>(Eigen::l1CacheSize()); }
  std::size_t lastLevelCacheSize() const { return static_cast<std::size_t>(Eigen::l3CacheSize()); }
  int majorDeviceVersion() const { return 1; }
};

}  // namespace sealed

}  // namespace detail

/// The calling thread, on the host or inside a kernel.
class DefaultDevice : public detail::sealed::HostDevice {
 public:
  void* allocate(std::size_t bytes) const { return detail::allocateAligned(bytes); }
  void deallocate(void* block) const { detail::freeAligned(block); }
  void* allocate_temp(std::size_t bytes) const { return allocate(bytes); }
  void deallocate_temp(void* block) const { deallocate(block); }
  EIGEN_DEVICE_FUNC std::size_t numThreads() const { return 1; }
};

}  // namespace weft
