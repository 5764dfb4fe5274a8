// A convolution whose output and input both run on along one axis: each packet of results takes all its taps at once.
#pragma once

#include "common/host.h"
#include "contraction/unpacked.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

/// The operands are the output, the input and the filter, whose axes are the folded ones.
template <class T>
class ConvolutionStep final : public Step {
 public:
  explicit ConvolutionStep(const Nest& nest) : nest_(nest) {}

  void listAddresses(AddressList& list) override { list.add(nest_.addresses); }

  void run(Program& owner) override {
    constexpr Index kLongestPiece = 4096;
    const Index taps = nest_.folded.size();
    PerSlot offsets(taps);
    SmallVector<T, 16> weights(taps);
    for (Index tap = 0; tap < taps; ++tap) {
      offsets[tap] = nest_.folded.offsetAt(tap, 1) / Index{sizeof(T)};
      weights[tap] = *pointerAt<const T>(nest_.addresses[2] + nest_.folded.offsetAt(tap, 2));
    }
    const Index length = nest_.kept.extent(0);
    const Index width = ceilDiv(length, ceilDiv(length, kLongestPiece));
    Loops pieces = nest_.kept;
    pieces.coarsen(0, width);
    const double cycles = static_cast<double>(width * taps) / kPacketSize<T>;
    static_cast<Host&>(owner).parallelFor(pieces.size(), cycles, [&](Index first, Index last) {
      for (Cursor at(pieces, nest_.addresses, first, 0); first < last; ++first, at.advance()) {
        convolveLine(pointerAt<T>(at.addresses[0]), std::min(width, length - at.coordinate() * width),
                     pointerAt<const T>(at.addresses[1]), offsets.data(), weights.data(), taps);
      }
    });
  }

 private:
  Nest nest_;
};

/// False if the lines are strided or short, or the filter is so long that it had better be read as an operand.
template <class T>
WEFT_OUTLINE bool tryConvolve(Host& host, Span<const Access> operands) {
  constexpr Index kMostTaps = 16384;
  constexpr Index kShortestLine = 4;
  Nest nest(operands, ~operands[0].axes(), ColMajor);
  nest.kept.optimiseFor(0);
  nest.folded.optimiseFor(1);
  if (nest.kept.stride(0, 0) != sizeof(T) || nest.kept.stride(0, 1) != sizeof(T) ||
      nest.kept.extent(0) < kShortestLine || nest.folded.size() > kMostTaps)
    return false;
  describe(host, "convolution", operands, {&nest.kept, &nest.folded}, 2);
  host.append(host.arena().make<ConvolutionStep<T>>(nest));
  return true;
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
