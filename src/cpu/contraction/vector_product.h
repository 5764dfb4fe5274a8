// A product with a vector reads each element of the matrix once, so nothing is packed. Threads share its rows.
#pragma once

#include "../fold/fold.h"
#include "multiplier.h"
#include "unpacked.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

/// Orders the rows of the matrix, which is the left factor, as they lie. False if a reduction suits the product better.
WEFT_HOST_LIBRARY bool orientForVector(ContractionLoops& problem, int threads) {
  constexpr Index kShortestRun = 8;
  constexpr Index kFewestTerms = 256;
  constexpr Index kRowsForAThread = 16;
  problem.m.optimiseFor(problem.lhs);
  const bool runsAlongRows = ContractionLoops::runsAlong(problem.m, problem.k, problem.lhs);
  return problem.n.size() == 1 && !problem.interleavesBatches(problem.lhs) &&
         (runsAlongRows ? problem.m : problem.k).extent(0) >= kShortestRun &&
         problem.m.extent(0) * problem.k.extent(0) >= kFewestTerms &&
         (threads == 1 || problem.results() >= kRowsForAThread * threads);
}

/// The vector is memory. A matrix that is an expression, has 16-bit elements or has no contiguous lines goes through a
/// buffer in cache.
template <class T>
class VectorProductStep final : public Step {
  using W = AccumulatorOf<T>;
  static constexpr Index kSize = sizeof(T);
  static constexpr Index kBuffered = kBufferBytes / sizeof(W);

 public:
  VectorProductStep(const Host& host, const ContractionLoops& problem)
      : problem_(problem),
        runsAlongRows_(ContractionLoops::runsAlong(problem.m, problem.k, problem.lhs)),
        isBuffered_(problem.sides[0].expression != nullptr || !std::is_same_v<T, W> ||
                    (runsAlongRows_ ? problem.m : problem.k).stride(0, problem.lhs) != kSize) {
    constexpr Index kFewestRows = 16;
    const Index rows = problem.m.extent(0);
    const Index shared = std::max(problem.results() / host.threads(), kFewestRows);
    height_ = ceilDiv(rows, ceilDiv(rows, std::min(shared, kBuffered)));
    strips_ = ceilDiv(rows, height_);
  }

  void listAddresses(AddressList& list) override { list.add(problem_.addresses); }

  void run(Program& owner) override {
    const double cycles = static_cast<double>(height_ * problem_.k.size()) / kPacketSize<W>;
    const Index lines = problem_.m.size() / problem_.m.extent(0);
    static_cast<Host&>(owner).parallelFor(
        problem_.batch.size() * lines * strips_, cycles, [&](Index first, Index last) {
          for (Index task = first; task < last; ++task) {
            const Index row = task % strips_ * height_;
            PerSlot origins = problem_.addresses;
            problem_.m.addOffsets(task / strips_ % lines * problem_.m.extent(0) + row, origins.data());
            problem_.batch.addOffsets(task / strips_ / lines, origins.data());
            storeStrip(origins, std::min(height_, problem_.m.extent(0) - row));
          }
        });
  }

 private:
  void storeStrip(const PerSlot& origins, Index rows) const {
    const Loops& terms = problem_.k;
    const Sum<W> reducer;
    Scratch<W> sums(rows, zero<W>());
    Carries<Sum<W>> carries(reducer, rows);
    const Index longest = std::min(kBuffered, kMostVectorTerms);
    Cursor cursor(terms, origins, 0, 0);
    for (Index left = terms.size(), uncarried = 0; left > 0;) {
      const Index count = std::min(cursor.leftInRun(), longest);
      addTerms(sums.data(), cursor.addresses, rows, count);
      cursor.advance(count);
      left -= count;
      if ((uncarried += count) < kMostVectorTerms || left == 0) continue;
      carries.carry(sums.data());
      uncarried = 0;
    }
    carries.addTo(sums.data());
    for (Index i = 0; i < rows; ++i) *pointerAt<T>(origins[0] + i * problem_.m.stride(0, 0)) = convert<T>(sums[i]);
  }

  void addTerms(W* sums, const PerSlot& origins, Index rows, Index terms) const {
    const int lhs = problem_.lhs;
    Lanes<W, kBuffered> vector;
    const Index step = problem_.k.stride(0, problem_.rhs);
    const bool isReady = std::is_same_v<T, W> && step == kSize;
    for (Index k = 0; k < terms && !isReady; ++k)
      vector.at[k] = convert<W>(*pointerAt<const T>(origins[problem_.rhs] + k * step));
    const W* weights = isReady ? pointerAt<const W>(origins[problem_.rhs]) : vector.at;
    if (isBuffered_) return addBuffered(sums, origins, weights, rows, terms);
    multiplyByVector(sums, pointerAt<const W>(origins[lhs]), problem_.m.stride(0, lhs) / kSize,
                     problem_.k.stride(0, lhs) / kSize, weights, rows, terms, true);
  }

  WEFT_OUTLINE void addBuffered(W* sums, const PerSlot& origins, const W* weights, Index rows, Index terms) const {
    constexpr Index kFewestLines = 4;
    const ErasedTree source = sourceOf<T>(problem_.sides[0]);
    const int first = problem_.sides[0].firstLeaf - 1;
    const Index* alongRows = problem_.m.strides(0) + first;
    const Index* alongTerms = problem_.k.strides(0) + first;
    const Index* inner = runsAlongRows_ ? alongRows : alongTerms;
    const Index* outer = runsAlongRows_ ? alongTerms : alongRows;
    const Index length = runsAlongRows_ ? rows : terms;
    const Index lines = runsAlongRows_ ? terms : rows;
    const Index width = ceilDiv(length, ceilDiv(length, kBuffered / kFewestLines));
    const Index height = kBuffered / width / kFewestLines * kFewestLines;
    Lanes<W, kBuffered> block;
    Lanes<T, std::is_same_v<T, W> ? 1 : kBuffered> narrow;
    const Index filled = std::is_same_v<T, W> ? addressOf(block.at) : addressOf(narrow.at);
    PerSlot corner(source.slots());
    for (Index line = 0; line < lines; line += height) {
      for (Index i = 0; i < length; i += width) {
        const Index count = std::min(width, length - i);
        const Index taken = std::min(height, lines - line);
        for (int slot = 1; slot < source.slots(); ++slot)
          corner[slot] = origins[first + slot] + i * inner[slot] + line * outer[slot];
        source.store({{filled, kSize, count * kSize}, corner.data(), inner, outer, count, taken});
        if constexpr (!std::is_same_v<T, W>) convertLines(block.at, narrow.at, 0, count * taken, 1);
        runsAlongRows_ ? multiplyByVector(sums + i, block.at, 1, count, weights + line, count, taken, true)
                       : multiplyByVector(sums + line, block.at, count, 1, weights + i, taken, count, true);
      }
    }
  }

  ContractionLoops problem_;
  bool runsAlongRows_;
  bool isBuffered_;
  Index height_;
  Index strips_;
};

template <class T>
void multiplyByVector(Host& host, const ContractionProblem& problem) {
  problem.describe(host, "vector product");
  host.append(host.arena().make<VectorProductStep<T>>(host, problem));
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
