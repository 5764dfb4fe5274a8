// Copies of a rectangle between any two sets of strides. They know only the size of an element.
#pragma once

#include <cstring>

#include "../../layout/access.h"
#include "packets.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

/// Where a rectangle lies: its corner, and the bytes to the next element of a row and to the next row.
struct Plane {
  Index at(Index i, Index row) const { return address + i * inner + row * outer; }
  Plane from(Index i, Index row) const { return {at(i, row), inner, outer}; }
  Plane transposed() const { return {address, outer, inner}; }

  Index address;
  Index inner;
  Index outer;
};

template <Index Size>
class Copier {
 public:
  WEFT_OUTLINE static void copy(Plane to, Plane from, Index count, Index rows) {
    const bool isShort = count < kShortRow && rows > count;
    if (to.inner == Size && from.inner == Size && count * Size >= kShortestChunk)
      return copyRows(to, from, count, rows);
    if (isShort || (to.inner != Size && to.outer == Size && rows >= kShortRow)) {
      to = to.transposed();
      from = from.transposed();
      std::swap(count, rows);
    }
    if constexpr (kHasPackets) {
      if (to.inner == Size && from.outer == Size && from.inner != 0 &&
          tryTranspose<Packet<Lane>>(to, from, count, rows))
        return;
    }
    if constexpr (Size == 1 && std::endian::native == std::endian::little) {
      if (to.inner == 1 && from.outer == 1 && std::min(count, rows) >= 8) return transposeBytes(to, from, count, rows);
    }
    for (Index row = 0; row < rows; ++row) copyStrided(to.from(0, row), from.from(0, row), count);
  }

 private:
  /// A type of this size that has packets. Its values are only moved, so any bits may stand in it.
  using Lane = std::conditional_t<Size == 2, half, std::conditional_t<Size == 4, float, double>>;
  static constexpr bool kHasPackets = Size == sizeof(Lane) && kPacketSize<Lane> > 1;
  static constexpr Index kShortRow = 4;
  static constexpr Index kShortestChunk = 16;
  static constexpr Index kScatteredPitch = 5 * kCacheLine;

  template <Index Bytes>
  WEFT_HOT static void move(Index to, Index from) {
    std::memcpy(pointerAt<void>(to), pointerAt<const void>(from), Bytes);
  }

  static void copyRows(Plane to, Plane from, Index count, Index rows) {
    constexpr Index kWorthACall = 512;
    const Index bytes = count * Size;
    if (to.address == from.address) return;
    for (; rows > 0; --rows, to.address += to.outer, from.address += from.outer) {
      if (bytes >= kWorthACall) {
        std::memcpy(pointerAt<void>(to.address), pointerAt<const void>(from.address), bytes);
      } else if (bytes >= kCacheLine) {
        moveChunks<kCacheLine>(to.address, from.address, bytes);
      } else {
        moveChunks<kShortestChunk>(to.address, from.address, bytes);
      }
    }
  }

  /// The last chunk overlaps the one before it.
  template <Index Chunk>
  WEFT_HOT static void moveChunks(Index to, Index from, Index bytes) {
    for (Index done = 0; done < bytes - Chunk; done += Chunk) move<Chunk>(to + done, from + done);
    move<Chunk>(to + bytes - Chunk, from + bytes - Chunk);
  }

  WEFT_HOT static void copyStrided(const Plane& to, const Plane& from, Index count) {
    Index i = 0;
    if (to.inner == Size && from.inner == 0) {
      std::array<unsigned char, Size> value;
      std::memcpy(value.data(), pointerAt<const void>(from.address), Size);
      if constexpr (kHasPackets) {
        const auto packet = eigen::pset1<Packet<Lane>>(numext::bit_cast<Lane>(value));
        for (; count >= kPacketSize<Lane> && i < count; keepScalar(i += kPacketSize<Lane>))
          eigen::pstoreu(pointerAt<Lane>(to.address) + std::min(i, count - kPacketSize<Lane>), packet);
      }
      for (; i < count; ++i) std::memcpy(pointerAt<void>(to.address + i * Size), value.data(), Size);
    } else if (to.inner == Size && from.inner == -Size) {
      if constexpr (kHasPackets) {
        for (; count >= kPacketSize<Lane> && i < count; i += kPacketSize<Lane>) {
          i = std::min(i, count - kPacketSize<Lane>);
          const Lane* lowest = pointerAt<const Lane>(from.address) - (i + kPacketSize<Lane> - 1);
          eigen::pstoreu(pointerAt<Lane>(to.address) + i, eigen::preverse(eigen::ploadu<Packet<Lane>>(lowest)));
        }
      }
      for (; i < count; ++i) move<Size>(to.address + i * Size, from.address - i * Size);
    } else {
      for (Index target = to.address, source = from.address; i < count; ++i, target += to.inner, source += from.inner)
        move<Size>(target, source);
    }
  }

  template <class P>
  static bool tryTranspose(const Plane to, const Plane from, Index count, Index rows) {
    constexpr Index kEdge = kLanesOf<P>;
    constexpr Index kWidestEdge = 16;
    if constexpr (kEdge <= kWidestEdge) {
      if (std::min(count, rows) >= kEdge) {
        transposeBands<P>(to, from, count, rows);
        return true;
      }
    }
    if constexpr (kLanesOf<HalfPacket<P>> < kEdge) return tryTranspose<HalfPacket<P>>(to, from, count, rows);
    return false;
  }

  /// By square blocks of packets, of which the last in each direction overlaps the one before it. A band is a cache
  /// line wide, so that the lines on both sides are used up while they are at hand.
  template <class P>
  WEFT_HOT static void transposeBands(const Plane to, const Plane from, Index count, Index rows) {
    constexpr Index kEdge = kLanesOf<P>;
    constexpr Index kBand = std::max(kCacheLine / Size, kEdge);
    // The hardware foresees only the side that a band runs along. That is the source, unless the stores are scattered.
    const bool followsStores = std::abs(to.outer) >= kScatteredPitch;
    const bool prefetches = followsStores && std::abs(from.inner) >= kScatteredPitch;
    const Plane out = followsStores ? to : to.transposed();
    const Plane in = followsStores ? from : from.transposed();
    if (!followsStores) std::swap(count, rows);
    for (Index band = 0; band < rows; band += kBand) {
      for (Index i = 0; i < count; i += kEdge) {
        const Index left = std::min(i, count - kEdge);
        // The next band's last element, as its first may share a line with this band.
        if (prefetches) prefetch<kEdge>(in.at(left, band + 2 * kBand - 1), in.inner);
        for (Index row = band; row < std::min(rows, band + kBand); row += kEdge) {
          const Index top = std::min(row, rows - kEdge);
          transposeBlock<P>(out.at(left, top), to.outer, in.at(left, top), from.inner);
        }
      }
    }
  }

  /// By squares of eight words, in which halves, quarters and then single bytes change places.
  static void transposeBytes(const Plane to, const Plane from, Index count, Index rows) {
    constexpr std::uint64_t kLowerParts[] = {0x00FF00FF00FF00FF, 0x0000FFFF0000FFFF, 0x00000000FFFFFFFF};
    for (Index row = 0; row < rows; row += 8) {
      for (Index i = 0; i < count; i += 8) {
        const Index left = std::min(i, count - 8);
        const Index top = std::min(row, rows - 8);
        std::uint64_t words[8];
        WEFT_UNROLL_HOST
        for (int j = 0; j < 8; ++j) move<8>(addressOf(words + j), from.at(left + j, top));
        WEFT_UNROLL_HOST
        for (int level = 0; level < 3; ++level) {
          WEFT_UNROLL_HOST
          for (int j = 0; j < 8; ++j) {
            if ((j >> level & 1) != 0) continue;
            const std::uint64_t swapped = (words[j] >> (8 << level) ^ words[j + (1 << level)]) & kLowerParts[level];
            words[j] ^= swapped << (8 << level);
            words[j + (1 << level)] ^= swapped;
          }
        }
        WEFT_UNROLL_HOST
        for (int j = 0; j < 8; ++j) move<8>(to.at(left, top + j), addressOf(words + j));
      }
    }
  }

  template <Index Lines>
  WEFT_HOT static void prefetch(Index first, Index pitch) {
    WEFT_UNROLL_HOST
    for (Index i = 0; i < Lines; ++i) prefetchLine(pointerAt<const void>(first + i * pitch));
  }

  template <class P>
  WEFT_HOT static void transposeBlock(Index to, Index toPitch, Index from, Index fromPitch) {
    eigen::PacketBlock<P, kLanesOf<P>> block;
    WEFT_UNROLL_HOST
    for (int i = 0; i < kLanesOf<P>; ++i)
      block.packet[i] = eigen::ploadu<P>(pointerAt<const Lane>(from + i * fromPitch));
    eigen::ptranspose(block);
    WEFT_UNROLL_HOST
    for (int i = 0; i < kLanesOf<P>; ++i) eigen::pstoreu(pointerAt<Lane>(to + i * toPitch), block.packet[i]);
  }
};

template <Index Size>
void copyPlane(const Plane& to, const Plane& from, Index count, Index rows) {
  constexpr Index kFewElements = 24;
  if (count * rows > kFewElements) return Copier<Size>::copy(to, from, count, rows);
  const Plane out = to;
  const Plane in = from;
  for (Index row = 0; row < rows; keepScalar(++row)) {
    Index target = out.at(0, row);
    Index source = in.at(0, row);
    for (Index left = count; left > 0; keepScalar(--left), target += out.inner, source += in.inner)
      std::memmove(pointerAt<void>(target), pointerAt<const void>(source), Size);
  }
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
