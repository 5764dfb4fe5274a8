// A program's temporaries. Each lives from the first step that uses it to the last, in one workspace whose bytes those
// that do not meet in time share.
#pragma once

#include "../layout/access.h"

namespace weft::detail {

class Temporaries {
 public:
  /// That of placeholders and of a GPU's workspace, so that choices by alignment hold.
  static constexpr Index kWidestAlignment = 256;

  struct Buffer {
    bool isUsed() const { return first >= 0; }

    Index start;  ///< of its placeholders, from the first one
    Index bytes;
    Index count;
    const Lifecycle* lifecycle;
    bool isOptional;
    Index first = -1;  ///< step that uses it
    Index last = -1;
    Index offset = 0;   ///< in the workspace
    Index address = 0;  ///< once it has memory
  };

  /// Returns the placeholder of room for some elements.
  WEFT_HOST_LIBRARY Index declare(Index count, Index elementSize, const Lifecycle* lifecycle = nullptr) {
    constexpr Index kMostBytes = Index{1} << 56;
    const auto bytes = static_cast<Index>(bytesFor(count, elementSize));
    if (bytes > kMostBytes - end_) fail<DeviceError>("allocate: the device is out of memory for ", bytes, " bytes");
    buffers_.push({end_, bytes, count, lifecycle, false});
    // The gap tells the end of one from the start of the next.
    return kFirstPlaceholder + std::exchange(end_, end_ + roundUp(bytes + 1, kWidestAlignment));
  }

  /// The same for bytes that only make the work faster. 0 if they exceed the budget.
  WEFT_HOST_LIBRARY Index tryDeclare(Index bytes) {
    if (bytes > budget_ - optionalBytes_) return 0;
    optionalBytes_ += bytes;
    const Index placeholder = declare(bytes, 1);
    buffers_.back().isOptional = true;
    return placeholder;
  }

  Index declare(const ElementType* type, Index count) {
    return type->size == 0 ? 0 : declare(count, type->size, type->lifecycle);
  }

  WEFT_HOST_LIBRARY Access dense(const ElementType* type, IndexSpan extents, int layout) {
    Access access;
    access.type = type;
    access.address = declare(type, setDense(access, extents, layout));
    return access;
  }

  /// A temporary with the extents of `model` and one mode for each of `axes`. It repeats along the other axes. Room for
  /// further copies follows it.
  WEFT_HOST_LIBRARY Access like(const Access& model, int layout, AxisSet axes = ~AxisSet{0}, Index copies = 1) {
    Access access;
    access.type = model.type->table != nullptr ? model.type->table : model.type;
    Index count = 1;
    for (const int axis : axesInLayout(model.axes(), layout)) {
      access.add(axis, model.extent(axis), contains(axes, axis) ? count * std::max<Index>(access.type->size, 1) : 0);
      count *= contains(axes, axis) ? model.extent(axis) : 1;
    }
    access.address = declare(access.type, count * copies);
    return access;
  }

  bool isEmpty() const { return buffers_.empty(); }

  /// Those that have no memory yet.
  Span<Buffer> pending() { return Span(buffers_).subspan(settled_); }

  /// Notes that a step has an address at this place, which may be a placeholder.
  WEFT_HOST_LIBRARY void noteUse(void* place, Index step) {
    Index address = 0;
    std::memcpy(&address, place, sizeof(address));
    if (address >= 0) return;
    const bool isTable = address < kFirstPlaceholder;
    const Index start = address - (isTable ? kTableTag : kFirstPlaceholder);
    if (start >= end_) return;  // Some processors keep a tag in the top byte of a real address.
    const auto isBefore = [](Index wanted, const Buffer& buffer) { return wanted < buffer.start; };
    Buffer* buffer = std::upper_bound(buffers_.begin(), buffers_.end(), start, isBefore) - 1;
    uses_.push({place, buffer - buffers_.begin(), (start - buffer->start) | (isTable ? kTableTag : 0)});
    if (!buffer->isUsed() && buffer->address == 0) byFirstUse_.push(buffer - buffers_.begin());
    if (!buffer->isUsed()) buffer->first = step;
    buffer->last = step;
  }

  /// Gives every pending buffer a life that outlasts these steps.
  WEFT_HOST_LIBRARY void keepBeyond(Index steps) {
    for (Buffer& buffer : pending()) {
      if (!buffer.isUsed()) byFirstUse_.push(&buffer - buffers_.begin());
      buffer.first = 0;
      buffer.last = steps;
    }
  }

  /// Puts each used buffer in the lowest gap between those that are alive when it is born. Returns the bytes in all.
  WEFT_HOST_LIBRARY Index layOut(Index alignment) {
    SmallVector<const Buffer*, 16> alive;  // by offset
    Index workspaceBytes = 0;
    for (const Index number : byFirstUse_) {
      Buffer& buffer = buffers_[number];
      const auto isDead = [&](const Buffer* other) { return other->last < buffer.first; };
      alive.shrink(std::remove_if(alive.begin(), alive.end(), isDead) - alive.begin());
      Index place = 0;
      for (buffer.offset = 0; place < alive.size() && buffer.offset + buffer.bytes > alive[place]->offset; ++place)
        buffer.offset = roundUp(alive[place]->offset + alive[place]->bytes, alignment);
      alive.push(nullptr);
      std::copy_backward(alive.begin() + place, alive.end() - 1, alive.end());
      alive[place] = &buffer;
      workspaceBytes = std::max(workspaceBytes, buffer.offset + std::max<Index>(buffer.bytes, 1));
    }
    return workspaceBytes;
  }

  /// Writes real addresses over the placeholders. Returns the buffers that the workspace holds.
  WEFT_HOST_LIBRARY Span<Buffer> settle(Index workspace) {
    const Span<Buffer> settled = pending();
    for (Buffer& buffer : settled) buffer.address = workspace + buffer.offset;
    for (const Use& use : uses_) {
      const Index address = buffers_[use.buffer].address + use.offset;
      std::memcpy(use.place, &address, sizeof(address));
    }
    settled_ = buffers_.size();
    forgetUses();
    return settled;
  }

  /// Forgets the pending buffers, and halves the budget for optional ones. False, with no change, if there were none.
  WEFT_HOST_LIBRARY bool tryEconomise() {
    Index used = 0;
    for (const Buffer& buffer : pending()) used += buffer.isOptional && buffer.isUsed() ? buffer.bytes : 0;
    if (used == 0) return false;
    budget_ = used / 2;
    optionalBytes_ = 0;
    buffers_.shrink(settled_);
    forgetUses();
    return true;
  }

 private:
  struct Use {
    void* place;
    Index buffer;
    Index offset;  ///< with a table's tag
  };

  void forgetUses() {
    uses_.shrink(0);
    byFirstUse_.shrink(0);
  }

  SmallVector<Buffer, 8> buffers_;
  SmallVector<Use, 32> uses_;
  SmallVector<Index, 8> byFirstUse_;
  Index settled_ = 0;
  Index end_ = 0;
  Index optionalBytes_ = 0;
  Index budget_ = std::numeric_limits<Index>::max();
};

}  // namespace weft::detail
