#pragma once

#include "../core/support/small_vector.h"

namespace weft::detail {

/// Owns objects of any type, which never move. The first few kilobytes need no allocation.
class Arena {
 public:
  Arena() {}  // NOLINT(modernize-use-equals-default): `= default` would let `{}` zero the whole storage.
  Arena(const Arena&) = delete;
  WEFT_HOST_LIBRARY ~Arena() {
    for (Index i = owned_.size() - 1; i >= 0; --i) owned_[i].destroy(owned_[i].object);
    for (const Span<char>& chunk : chunks_) releaseWorkBlock(chunk.data(), chunk.size());
  }

  template <class T, class... Arguments>
  T& make(Arguments&&... arguments) {
    T* object = new (take(sizeof(T), alignof(T))) T(std::forward<Arguments>(arguments)...);
    if constexpr (!std::is_trivially_destructible_v<T>) own(object, [](void* own) { static_cast<T*>(own)->~T(); });
    return *object;
  }

  /// Uninitialised room.
  WEFT_HOST_LIBRARY void* take(std::size_t bytes, std::size_t alignment) {
    // Room for one more owner comes first, so that an object that has been made is sure to be destroyed.
    owned_.reserve(owned_.size() + 1);
    void* place = next_;
    if (std::align(alignment, bytes, place, left_) == nullptr) {
      chunks_.reserve(chunks_.size() + 1);
      left_ = std::max(bytes + alignment, kInsideBytes << std::min<Index>(chunks_.size() + 1, kMostDoublings));
      place = takeWorkBlock(left_);
      chunks_.push({static_cast<char*>(place), left_});
      std::align(alignment, bytes, place, left_);
    }
    next_ = static_cast<char*>(place) + bytes;
    left_ -= bytes;
    return place;
  }

  WEFT_HOST_LIBRARY bool contains(const void* object) const {
    const auto holds = [object](Span<const char> chunk) {
      return std::less_equal<>()(chunk.data(), object) && std::less<>()(object, chunk.data() + chunk.size());
    };
    return holds({inside_, kInsideBytes}) || std::any_of(chunks_.begin(), chunks_.end(), holds);
  }

 private:
  static constexpr std::size_t kInsideBytes = 8192;
  static constexpr Index kMostDoublings = 7;

  struct Owned {
    void* object;
    void (*destroy)(void*);
  };

  WEFT_HOST_LIBRARY void own(void* object, void (*destroy)(void*)) { owned_.push({object, destroy}); }

  char* next_ = inside_;
  std::size_t left_ = kInsideBytes;
  SmallVector<Owned, 16> owned_;
  SmallVector<Span<char>, 2> chunks_;
  char inside_[kInsideBytes];
};

}  // namespace weft::detail
