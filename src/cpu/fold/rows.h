// Row fusion: all the passes over a strip of rows run while it is in cache.
#pragma once

#include "../common/host.h"
#include "../elementwise/rectangles.h"
#include "sums.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

/// Gives `slot` a value for each row of a strip: by a reduction, by work on earlier values, or as an earlier pass did.
struct RowPass {
  int slot;
  Index valueSize;
  ErasedTree source;
  int original;
  const void* reducer = nullptr;
  void (*fold)(const RowPass&, const Strip&, Index results) = nullptr;
};
using RowPasses = SmallVector<RowPass, 8>;

template <class Reducer>
void foldRows(const RowPass& pass, const Strip& strip, Index results) {
  const Reducer& reducer = *static_cast<const Reducer*>(pass.reducer);
  Totals<Reducer> totals;
  foldStrip(reducer, pass.source, strip, 0, strip.nest.folded.size(), totals);
  finishStrip(reducer, totals.data(), strip.width, strip.nest.folded.size(), results, pass.valueSize);
}

/// Lists a tree's passes, each after those that it needs.
template <std::size_t Argument = 0, class Tree>
void addPasses(Program& program, const Tree& tree, Span<const int> originals, RowPasses& passes) {
  constexpr Index kSize = sizeof(typename Tree::Scalar);
  if constexpr (Tree::kTreeKind == TreeKind::RowReduce) {
    if (originals[Tree::kSlot] == Tree::kSlot) addPasses(program, tree.input, originals, passes);
    const auto folding = foldingOf(tree.reducer, tree.input);
    passes.push(RowPass{Tree::kSlot, kSize, folding.source, originals[Tree::kSlot], &program.hold(folding.reducer),
                        &foldRows<decltype(folding.reducer)>});
  } else if constexpr (Tree::kTreeKind == TreeKind::RowValue) {
    addPasses(program, tree.input, originals, passes);
    passes.push(RowPass{slotOf<Tree>(), kSize, ErasedTree(tree.input), slotOf<Tree>()});
  } else if constexpr (Tree::kWidestTotal != 0) {
    addPasses(program, item<Argument>(tree.args), originals, passes);
    if constexpr (Argument + 1 < Tree::Indices::size()) addPasses<Argument + 1>(program, tree, originals, passes);
  }
}

WEFT_HOST_LIBRARY void storeStrip(const ErasedTree& source, const RowPasses& passes, const Strip& given,
                                  Index bytesPerPass) {
  Nest nest = given.nest;
  PerSlot addresses = given.addresses;
  const Strip strip{nest, addresses, given.width, given.isAlong};
  Scratch<char> values(passes.size() * bytesPerPass);
  PerSlot folded(nest.count());
  for (Index next = addressOf(values.data()); const RowPass& pass : passes) {
    Index results = std::exchange(next, next + bytesPerPass);
    if (pass.fold == nullptr) {
      pass.source.store(
          {{results, pass.valueSize, 0}, addresses.data(), nest.kept.strides(0), nest.kept.strides(0), strip.width, 1});
    } else {
      pass.original == pass.slot ? pass.fold(pass, strip, results) : void(results = folded[pass.original]);
      folded[pass.slot] = results;
    }
    addresses[pass.slot] = results;
    nest.kept.stride(0, pass.slot) = pass.valueSize;
  }
  nest.kept.extent(0) = strip.width;
  nest.folded.take(nest.kept, 0);
  nest.folded.sortBy(0);
  storeLoops(source, nest.folded, addresses);
}

class RowsStep final : public StripStep {
 public:
  RowsStep(const Host& host, const ErasedTree& source, const RowPasses& passes, const Nest& nest)
      : StripStep(nest, source, std::clamp(kCachedElements / nest.folded.size(), kNarrowest, kWidest), host.threads()),
        passes_(passes) {}

  bool keepsBusy(int threads) const {
    return strips_.count() >= threads || splits_.rows * strips_.width <= 2 * kCachedElements;
  }

  void run(Program& owner) override {
    Index bytesPerPass = 0;
    for (const RowPass& pass : passes_)
      bytesPerPass = std::max(bytesPerPass, roundUp(strips_.width * pass.valueSize, kCacheLine));
    forEachStrip(static_cast<Host&>(owner), nest, strips_, splits_, source_.cyclesPerElement(),
                 [&](const Strip& strip, Index, Index, Index) { storeStrip(source_, passes_, strip, bytesPerPass); });
  }

 private:
  static constexpr Index kCachedElements = 32768;
  static constexpr Index kNarrowest = 64;
  static constexpr Index kWidest = 512;

  RowPasses passes_;
};

/// The program holds the tree. False if the rows are too few to keep the threads busy.
WEFT_HOST_LIBRARY bool tryRows(Host& host, const ErasedTree& source, const RowPasses& passes,
                               Span<const Access> operands, AxisSet axes) {
  Nest nest(operands, axes, ColMajor);
  nest.optimiseForReading(false);
  auto& step = host.arena().make<RowsStep>(host, source, passes, nest);
  if (!step.keepsBusy(host.threads())) return false;
  step.appendTo(host, "rows", 0);
  return true;
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
