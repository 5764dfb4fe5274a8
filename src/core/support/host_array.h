// Host memory. Its alignment does not depend on compiler flags, so any file may free what another allocated.
#pragma once

#include <memory>
#include <new>
#include <utility>

#include "../shape.h"

namespace weft::detail {

inline constexpr std::size_t kHostAlignment = 64;

WEFT_LIBRARY void* allocateAligned(std::size_t bytes) {
  // malloc is several times quicker than aligned_alloc for small blocks. The byte before the block holds the padding.
  auto* raw =
      static_cast<unsigned char*>(bytes + kHostAlignment < bytes ? nullptr : std::malloc(bytes + kHostAlignment));
  if (raw == nullptr) fail<DeviceError>("allocate: the host is out of memory for ", bytes, " bytes");
  const std::size_t padding = kHostAlignment - reinterpret_cast<std::uintptr_t>(raw) % kHostAlignment;
  raw[padding - 1] = static_cast<unsigned char>(padding);
  return raw + padding;
}

inline void freeAligned(void* block) {
  auto* bytes = static_cast<unsigned char*>(block);
  if (bytes != nullptr) std::free(bytes - bytes[-1]);
}

inline std::size_t bytesFor(Index count, Index elementSize) {
  if (productOverflows(count, elementSize)) {
    fail<DeviceError>("allocate: ", count, " elements of ", elementSize, " bytes overflow the address space");
  }
  return static_cast<std::size_t>(count * elementSize);
}

/// Owns `size` elements. Numbers are left uninitialised.
template <class T>
class HostArray {
  static_assert(alignof(T) <= kHostAlignment, "weft: an element's alignment is at most 64 bytes");

 public:
  HostArray() = default;
  explicit HostArray(Index size) : block_(allocate(size)) {
    if constexpr (!std::is_trivially_copyable_v<T>) std::uninitialized_default_construct_n(data(), size);
    size_ = size;
  }
  HostArray(Index size, const T& value) : block_(allocate(size)) {
    std::uninitialized_fill_n(data(), size, value);
    size_ = size;
  }
  HostArray(HostArray&& other) noexcept : block_(std::move(other.block_)), size_(std::exchange(other.size_, 0)) {}
  HostArray& operator=(HostArray&& other) noexcept {
    block_.swap(other.block_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~HostArray() { std::destroy_n(data(), size_); }

  EIGEN_DEVICE_FUNC T* data() const { return block_.get(); }
  Index size() const { return size_; }
  T& operator[](Index i) const { return data()[i]; }

  /// For an array that stands in for another's elements. It must give them back before it is destroyed.
  void borrow(const HostArray& owner) {
    block_.reset(owner.data());
    size_ = owner.size_;
  }
  void giveBack() {
    static_cast<void>(block_.release());
    size_ = 0;
  }

 private:
  struct Free {
    void operator()(T* block) const { freeAligned(block); }
  };

  static T* allocate(Index size) {
    return size == 0 ? nullptr : static_cast<T*>(allocateAligned(bytesFor(size, sizeof(T))));
  }

  std::unique_ptr<T, Free> block_;
  Index size_ = 0;
};

}  // namespace weft::detail
