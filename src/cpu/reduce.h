#pragma once

#include "host.h"
#include "strip.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

/// The accumulators of one strip. A narrow strip has several for each result, so that the additions fill packets.
template <class Reducer>
class StripTotals {
  using Input = typename Reducer::Input;
  using Total = typename Reducer::Accumulator;

 public:
  StripTotals(const Reducer& reducer, Index maxWidth, Index rows)
      : reducer_(reducer),
        copies_(Reducer::kMergeable ? copiesFor(maxWidth, rows) : 1),
        capacity_(maxWidth * copies_),
        totals_(capacity_ * (Reducer::kMergeable && rows > kChain ? kLevels : 1), reducer.start()) {}

  /// Reduces folded indices [first, last) of the reader's strip, and returns a total for each result.
  const Total* reduce(StripReader& reader, Index first, Index last) {
    const Index width = reader.width();
    const Index lanes = width * copies_;
    restart(reducer_, totals_.data(), lanes);
    chains_ = {};
    while (first < last) {
      const StripReader::Block block = reader.read(first, last);
      const Input* values = pointerAt<const Input>(block.address);
      for (Index done = 0, count = block.rows * width; done < count; done += lanes) {
        add(totals_.data(), values + done, std::min(lanes, count - done));
        if constexpr (Reducer::kMergeable) {
          for (int level = 0; ++chains_[level] == kChain && level + 1 < levels(); ++level) carry(level, lanes);
        }
      }
      first += block.rows;
    }
    if constexpr (Reducer::kMergeable) {
      for (int level = 1; level < kLevels; ++level) {
        if (chains_[level] != 0) merge(totals_.data(), totalsAt(level), lanes);
      }
      for (Index half = copies_ / 2; half > 0; half /= 2) merge(totals_.data(), &totals_[half * width], half * width);
    }
    return totals_.data();
  }

 private:
  // A total takes this many terms before it is carried to the next level, which keeps rounding errors small.
  static constexpr Index kChain = 128;
  static constexpr int kLevels = 4;

  static Index copiesFor(Index width, Index rows) {
    return static_cast<Index>(
        std::bit_floor(static_cast<std::size_t>(std::max<Index>(std::min(64 / width, rows / 4), 1))));
  }

  int levels() const { return totals_.size() == capacity_ ? 1 : kLevels; }
  Total* totalsAt(int level) const { return totals_.data() + level * capacity_; }

  void carry(int level, Index lanes) {
    if (chains_[level + 1] == 0) restart(reducer_, totalsAt(level + 1), lanes);
    merge(totalsAt(level + 1), totalsAt(level), lanes);
    restart(reducer_, totalsAt(level), lanes);
    chains_[level] = 0;
  }

  /// Folds as many values as fill packets, and returns their number.
  template <class Value>
  static Index foldPackets(Total* totals, const Value* values, Index count) {
    Index i = 0;
    if constexpr (requires { typename Reducer::Operation; } && std::is_same_v<Value, Total>) {
      if constexpr (kPacketSize<Total> > 1 && hasPacketOp<typename Reducer::Operation>()) {
        for (; i + kPacketSize<Total> <= count; i += kPacketSize<Total>) {
          eigen::pstoreu(totals + i, typename Reducer::Operation{}.packetOp(eigen::ploadu<Packet<Total>>(totals + i),
                                                                            eigen::ploadu<Packet<Total>>(values + i)));
        }
      }
    }
    return i;
  }

  void add(Total* totals, const Input* values, Index count) const {
    for (Index i = foldPackets(totals, values, count); i < count; ++i) reducer_.add(totals[i], values[i]);
  }
  void merge(Total* totals, const Total* others, Index count) const {
    for (Index i = foldPackets(totals, others, count); i < count; ++i) reducer_.merge(totals[i], others[i]);
  }

  const Reducer& reducer_;
  Index copies_;
  Index capacity_;
  HostArray<Total> totals_;
  std::array<Index, kLevels> chains_{};
};

template <class Reducer>
void reduce(Host& host, const Reducer& reducer, const Source& source, Nest& nest) {
  using Total = typename Reducer::Accumulator;
  nest.optimiseForReading(!Reducer::kMergeable);
  const Strips strips(nest);
  const Index rows = nest.folded.size();

  // With too few strips for the threads, each strip is split along its rows too.
  constexpr Index kElementsWorthASplit = 65536;
  Index splits = 1;
  Total* partials = nullptr;
  if constexpr (Reducer::kMergeable) {
    const Index wanted = host.threads() > 1 ? Index{4} * host.threads() / strips.count() : 1;
    splits = std::max<Index>(std::min({wanted, rows, rows * strips.width / kElementsWorthASplit}), 1);
    if (splits > 1) partials = pointerAt<Total>(host.allocateElements<Total>(strips.count() * splits * strips.width));
  }
  if (reportKernel(host, "reduce", nest.operands, {&nest.kept, &nest.folded}, source.operations + 1)) return;

  const auto finish = [&](Index destination, const Total* totals, Index width) {
    for (Index i = 0; i < width; ++i) {
      *pointerAt<typename Reducer::Output>(destination + i * nest.kept.stride(0, 0)) = reducer.finish(totals[i], rows);
    }
  };
  const Index splitRows = ceilDiv(rows, splits);
  const double cycles = source.cyclesPerElement() * static_cast<double>(splitRows * strips.width);
  host.parallelFor(strips.count() * splits, cycles, [&](Index first, Index last) {
    const HostArray<typename Reducer::Input> buffer(std::min(kBufferElements, rows * strips.width));
    StripReader reader(source, nest, strips, buffer.data(), sizeof(typename Reducer::Input));
    StripTotals<Reducer> strip(reducer, strips.width, splitRows);
    for (Index task = first; task < last; ++task) {
      reader.moveTo(task / splits);
      const Index firstRow = task % splits * splitRows;
      const Total* totals = strip.reduce(reader, firstRow, std::min(rows, firstRow + splitRows));
      if (splits == 1) finish(reader.destination(), totals, reader.width());
      if constexpr (Reducer::kMergeable) {
        if (splits > 1) std::copy_n(totals, reader.width(), partials + task * strips.width);
      }
    }
  });

  if constexpr (Reducer::kMergeable) {
    for (Index strip = 0; splits > 1 && strip < strips.count(); ++strip) {
      Total* totals = partials + strip * splits * strips.width;
      for (Index split = 1; split < splits; ++split) {
        for (Index i = 0; i < strips.widthOf(strip); ++i) reducer.merge(totals[i], totals[split * strips.width + i]);
      }
      std::vector<Index> addresses = nest.addresses;
      strips.loops.addOffsets(strip, addresses.data());
      finish(addresses[0], totals, strips.widthOf(strip));
    }
  }
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
