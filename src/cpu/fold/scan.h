#pragma once

#include "../common/host.h"
#include "fold.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

template <class Reducer>
inline constexpr bool kFinishOnlyRounds = false;
template <RealFloat T>
inline constexpr bool kFinishOnlyRounds<Sum<T>> = true;
template <RealFloat T>
inline constexpr bool kFinishOnlyRounds<Product<T>> = true;
template <RealFloat T, bool IsMax, int NanMode>
inline constexpr bool kFinishOnlyRounds<Extreme<T, IsMax, NanMode>> = NanMode != PropagateNumbers;
template <>
inline constexpr bool kFinishOnlyRounds<Sum<int>> = true;
template <Complex Z>
inline constexpr bool kFinishOnlyRounds<Sum<Z>> = true;

/// Scans one strip. Recent terms are summed apart from the older ones, so that long scans stay accurate.
template <class Reducer>
class Scanner {
  using Total = typename Reducer::Accumulator;
  using Input = typename Reducer::Input;
  using Output = typename Reducer::Output;
  static constexpr Index kSize = sizeof(Output);
  static constexpr Index kLanes = kPacketSize<Total>;

 public:
  static constexpr Index kRecent = 1024;
  static constexpr bool kHasPackets = FoldsPackets<Reducer> && kFinishOnlyRounds<Reducer>;
  static constexpr Index kShortestRun =
      kHasPackets ? std::max(4 * kLanes * kLanes, Strips::kShortRun) : Strips::kShortRun;

  Scanner(const Reducer& reducer, const Strip& strip, bool isExclusive)
      : reducer_(reducer),
        strip_(strip),
        isExclusive_(isExclusive),
        along_(strip.nest.folded.stride(0, 0)),
        across_(strip.nest.kept.stride(0, 0)),
        recent_(strip.width, reducer.start()),
        older_(Reducer::kMergeable ? strip.width : 0, reducer.start()) {}

  /// Takes the totals of an earlier part of the strip.
  void skip(const Total* totals) { Folder<Reducer>::merge(reducer_, older_.data(), totals, strip_.width); }

  void scan(const ErasedTree& source, Index first, Index last) {
    ReaderOf<Input> reader(source, strip_, first, last);
    // Packets of results whose places are apart gather in a buffer.
    const bool scatters = kHasPackets && !strip_.isAlong && across_ != kSize;
    const Index most = scatters ? std::max<Index>(kBufferBytes / kSize / strip_.width, 1) : kRecent;
    Scratch<Output> results(scatters ? most * strip_.width : 0);
    for (Index row = first; reader.hasMore();) {
      const Block<Input> block = reader.read(std::min(most, kRecent - (row - first) % kRecent));
      const Plane destination{reader.addresses()[0], across_, along_};
      const Plane out = scatters ? Plane{addressOf(results.data()), kSize, kSize * strip_.width} : destination;
      if (strip_.isAlong) {
        for (Index i = 0; i < strip_.width; ++i)
          scanRun(i, block.values + i * block.pitch, block.count, out.at(i, 0), row);
      } else {
        for (Index i = 0; i < block.count; ++i) scanLine(block.values + i * block.pitch, out.from(0, i), row + i);
      }
      if constexpr (kHasPackets) {
        if (scatters) copyPlane<kSize>(destination, out, strip_.width, block.count);
      }
      row += block.count;
      if constexpr (Reducer::kMergeable) {
        if ((row - first) % kRecent != 0) continue;
        skip(recent_.data());
        std::fill(recent_.begin(), recent_.end(), reducer_.start());
      }
    }
  }

 private:
  template <class P>
  WEFT_HOT static P combine(const P& a, const P& b) {
    return typename Reducer::Operation{}.packetOp(a, b);
  }

  /// One step of every result.
  WEFT_HOT void scanLine(const Input* values, const Plane out, Index row) {
    Index i = 0;
    if constexpr (kHasPackets) {
      Total* recent = recent_.data();
      const Total* older = older_.data();
      for (const Index end = strip_.width; i + kLanes <= end; i += kLanes) {
        const Packet<Total> before = loadAs<Total>(recent + i);
        const Packet<Total> after = combine(before, loadAs<Total>(values + i));
        storeFrom<Total>(recent + i, after);
        storeFrom<Total>(pointerAt<Output>(out.address) + i,
                         combine(loadAs<Total>(older + i), isExclusive_ ? before : after));
      }
    }
    for (; i < strip_.width; ++i) *pointerAt<Output>(out.at(i, 0)) = step(recent_[i], i, values[i], row);
  }

  /// Many steps of one result, whose total stays in a register.
  WEFT_HOT void scanRun(Index column, const Input* values, Index count, Index destination, Index row) {
    std::conditional_t<Reducer::kMergeable, Total, Total&> total = recent_[column];
    Index i = 0;
    if constexpr (kHasPackets) {
      for (const Index end = along_ == kSize ? count : 0; i + kLanes * kLanes <= end; i += kLanes * kLanes)
        scanSquare(total, older_[column], values + i, pointerAt<Output>(destination) + i);
    }
    for (; i < count; ++i) *pointerAt<Output>(destination + i * along_) = step(total, column, values[i], row + i);
    if constexpr (Reducer::kMergeable) recent_[column] = total;
  }

  /// Transposed, the packets of a square are scanned side by side. Only their totals are then added one by one.
  WEFT_HOT void scanSquare(Total& total, Total older, const Input* values, Output* out) const {
    eigen::PacketBlock<Packet<Total>, kLanes> square;
    WEFT_UNROLL_HOST
    for (int i = 0; i < kLanes; ++i) square.packet[i] = loadAs<Total>(values + i * kLanes);
    eigen::ptranspose(square);
    WEFT_UNROLL_HOST
    for (int i = 1; i < kLanes; ++i) square.packet[i] = combine(square.packet[i - 1], square.packet[i]);
    Total sums[kLanes];
    eigen::pstoreu(sums, square.packet[kLanes - 1]);
    if (isExclusive_) {
      WEFT_UNROLL_HOST
      for (int i = kLanes - 1; i > 0; --i) square.packet[i] = square.packet[i - 1];
      square.packet[0] = eigen::pset1<Packet<Total>>(reducer_.start());
    }
    eigen::ptranspose(square);
    const auto earlier = eigen::pset1<Packet<Total>>(older);
    WEFT_UNROLL_HOST
    for (int i = 0; i < kLanes; ++i) {
      storeFrom<Total>(out + i * kLanes,
                       combine(earlier, combine(eigen::pset1<Packet<Total>>(total), square.packet[i])));
      reducer_.merge(total, sums[i]);
    }
  }

  WEFT_HOT Output step(Total& recent, Index column, const Input& value, Index row) const {
    if (!isExclusive_) reducer_.add(recent, value);
    Total all = recent;
    if constexpr (Reducer::kMergeable) {
      all = older_[column];
      reducer_.merge(all, recent);
    }
    if (isExclusive_) reducer_.add(recent, value);
    return reducer_.finish(all, isExclusive_ ? row : row + 1);
  }

  const Reducer& reducer_;
  const Strip& strip_;
  const bool isExclusive_;
  const Index along_;
  const Index across_;
  Totals<Reducer> recent_;
  Totals<Reducer> older_;
};

/// Where threads share a strip, they first find the totals of their parts.
template <class Reducer>
class ScanStep final : public StripStep {
  using Total = typename Reducer::Accumulator;

 public:
  ScanStep(Host& host, const Reducer& reducer, const ErasedTree& source, const Nest& nest, bool isExclusive)
      : StripStep(nest, source, kWidestStrip<Reducer>, host.threads(), Scanner<Reducer>::kShortestRun),
        reducer_(reducer),
        isExclusive_(isExclusive) {
    if constexpr (Reducer::kMergeable) {
      if (strips_.count() < host.threads()) split(host, host.threads(), sizeof(Total), lifecycleOf<Total>());
    }
  }

  void run(Program& owner) override {
    constexpr double kCyclesPerStep = 3;
    const Host& host = static_cast<Host&>(owner);
    [[maybe_unused]] auto* parts = static_cast<Total*>(partials_);
    if constexpr (Reducer::kMergeable) {
      const auto total = [&](const Strip& strip, Index task, Index first, Index last) {
        Totals<Reducer> totals;
        foldStrip(reducer_, source_, strip, first, last, totals);
        std::copy_n(totals.data(), strip.width, parts + task * strips_.width);
      };
      if (parts != nullptr) forEachStrip(host, nest, strips_, splits_, source_.cyclesPerElement(), total);
    }
    forEachStrip(host, nest, strips_, splits_, source_.cyclesPerElement() + kCyclesPerStep,
                 [&](const Strip& strip, Index task, Index first, Index last) {
                   Scanner<Reducer> scanner(reducer_, strip, isExclusive_);
                   if constexpr (Reducer::kMergeable) {
                     for (Index earlier = task - task % splits_.count; earlier < task; ++earlier)
                       scanner.skip(parts + earlier * strips_.width);
                   }
                   scanner.scan(source_, first, last);
                 });
  }

 private:
  Reducer reducer_;
  bool isExclusive_;
};

/// The folded group is a single loop, and the program holds the tree.
template <class Reducer>
void scan(Host& host, const Reducer& reducer, const ErasedTree& source, Nest& nest, bool isExclusive) {
  nest.optimiseForReading(true);
  host.arena().make<ScanStep<Reducer>>(host, reducer, source, nest, isExclusive).appendTo(host, "scan", 1);
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
