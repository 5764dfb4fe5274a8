#pragma once

#include "host.h"
#include "strip.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

/// The running totals of one strip. Recent terms are summed apart from the older ones, so that long scans stay
/// accurate.
template <class Reducer>
class RunningTotals {
  using Total = typename Reducer::Accumulator;
  using Input = typename Reducer::Input;
  using Output = typename Reducer::Output;

 public:
  static constexpr Index kChain = 1024;

  RunningTotals(const Reducer& reducer, Index maxWidth, bool isExclusive)
      : reducer_(reducer),
        isExclusive_(isExclusive),
        recent_(maxWidth, reducer.start()),
        older_(Reducer::kMergeable ? maxWidth : 0, reducer.start()) {}

  void scan(StripReader& reader, const Nest& nest) {
    const Index width = reader.width();
    const Index along = nest.folded.stride(0, 0);
    const Index across = nest.kept.stride(0, 0);
    const Index length = nest.folded.size();
    restart(reducer_, recent_.data(), width);
    restart(reducer_, older_.data(), older_.size());
    for (Index row = 0; row < length;) {
      const StripReader::Block block = reader.read(row, std::min(length, row - row % kChain + kChain));
      const Input* values = pointerAt<const Input>(block.address);
      const Index destination = reader.destination() + row * along;
      if (width == 1) {
        scanAlone(values, block.rows, destination, along, row);
      } else {
        for (Index i = 0; i < block.rows; ++i) {
          for (Index j = 0; j < width; ++j) {
            *pointerAt<Output>(destination + i * along + j * across) =
                step(recent_[j], j, values[i * width + j], row + i);
          }
        }
      }
      row += block.rows;
      if constexpr (Reducer::kMergeable) {
        if (row % kChain != 0) continue;
        for (Index j = 0; j < width; ++j) reducer_.merge(older_[j], std::exchange(recent_[j], reducer_.start()));
      }
    }
  }

 private:
  /// Keeps the total of a strip of one in a register.
  void scanAlone(const Input* values, Index count, Index destination, Index stride, Index row) {
    std::conditional_t<Reducer::kMergeable, Total, Total&> total = recent_[0];
    for (Index i = 0; i < count; ++i) *pointerAt<Output>(destination + i * stride) = step(total, 0, values[i], row + i);
    if constexpr (Reducer::kMergeable) recent_[0] = total;
  }

  WEFT_INLINE Output step(Total& recent, Index column, const Input& value, Index row) const {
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
  bool isExclusive_;
  HostArray<Total> recent_;
  HostArray<Total> older_;
};

/// The folded group is a single loop.
template <class Reducer>
void scan(const Host& host, const Reducer& reducer, const Source& source, Nest& nest, bool isExclusive) {
  nest.optimiseForReading(true);
  if (reportKernel(host, "scan", nest.operands, {&nest.kept, &nest.folded}, source.operations + 1)) return;
  const Strips strips(nest);
  const Index elements = nest.folded.size() * strips.width;
  host.parallelFor(strips.count(), (source.cyclesPerElement() + 2) * static_cast<double>(elements),
                   [&](Index first, Index last) {
                     const HostArray<typename Reducer::Input> buffer(std::min(kBufferElements, elements));
                     StripReader reader(source, nest, strips, buffer.data(), sizeof(typename Reducer::Input));
                     RunningTotals<Reducer> totals(reducer, strips.width, isExclusive);
                     for (Index strip = first; strip < last; ++strip) {
                       reader.moveTo(strip);
                       totals.scan(reader, nest);
                     }
                   });
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
