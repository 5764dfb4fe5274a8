#pragma once

#include "../../layout/nest.h"
#include "../common/host.h"
#include "rectangles.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

/// Stores each source in turn while a tile is in cache: the first in operand 0, and any others in the last operands.
class ElementwiseStep final : public Step {
 public:
  ElementwiseStep(Span<const ErasedTree> sources, Span<const Access> operands, bool isSerial)
      : nest(operands, 0, ColMajor), sources_(sources), isSerial_(isSerial) {
    nest.kept.optimiseFor(0);
    for (const ErasedTree& source : sources) operations += source.operations;
  }

  void listAddresses(AddressList& list) override { list.add(nest.addresses); }

  void run(Program& owner) override {
    const Rectangles tiles(sources_[0], nest.kept);
    const auto store = [&](const Rectangle& tile) {
      Rectangle area = tile;
      for (Index i = 0; i < sources_.size(); ++i) {
        if (i > 0) area.out = tile.operand(static_cast<int>(nest.addresses.size() - sources_.size() + i));
        sources_[i].store(area);
      }
    };
    const auto storeTiles = [&](Index first, Index last) { tiles.forEach(nest.addresses, first, last, store); };
    if (isSerial_) return storeTiles(0, tiles.count());
    const double cycles =
        ErasedTree::cyclesFor(operations) * static_cast<double>(nest.kept.size()) / static_cast<double>(tiles.count());
    static_cast<Host&>(owner).parallelFor(tiles.count(), cycles, storeTiles);
  }

  Nest nest;
  int operations = 0;

 private:
  SmallVector<ErasedTree, 1> sources_;
  bool isSerial_;
};

/// The program holds the trees. `isSerial`: one thread visits the elements, in the order of the destination's memory.
WEFT_HOST_LIBRARY void elementwise(Host& host, Span<const ErasedTree> sources, Span<const Access> operands,
                                   bool isSerial = false) {
  auto& step = host.arena().make<ElementwiseStep>(sources, operands, isSerial);
  describe(host, isSerial ? "generate" : "elementwise", operands, {&step.nest.kept}, step.operations);
  host.append(step);
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
