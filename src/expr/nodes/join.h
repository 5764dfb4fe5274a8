#pragma once

#include <memory>
#include <vector>

#include "../views/slice.h"

namespace weft::detail {

/// The concatenation of a number of nodes that is known only at run time.
template <Node P>
struct JoinNode : Leaf<NodeKind::Computed, typename P::Scalar, P::kRank, P::kLayout, typename P::IndexType> {
  using Part = P;
  static constexpr bool kWritable = Part::kWritable;
  static constexpr int kRank = Part::kRank;
  static constexpr bool kOnGpu = Part::kOnGpu;
  static constexpr bool kHidesMemory = Part::kHidesMemory;
  static constexpr bool kHasAt = false;
  static constexpr bool kCanBeCropped = true;
  static constexpr bool kHasOpaque = Part::kHasOpaque;
  static constexpr bool kHasState = Part::kHasState;
  static constexpr unsigned kNeeds = Part::kNeeds;

  JoinNode(const char* givenName, std::vector<P> given, Index givenAxis)
      : name(givenName),
        parts(std::make_shared<std::vector<Part>>(std::move(given))),
        axis(axisFromEnd(givenAxis, Part::kRank)) {
    if (parts->empty()) fail(name, ": the list of tensors is empty");
  }

  Shape<kRank> shape() const {
    const Extents<kRank> first = parts->front().shape().extents;
    checkAxis(name, axis, first);
    Extents<kRank> out = first;
    out[axis] = 0;
    for (Index number = 0; const Part& part : *parts) {
      const Extents<kRank> own = part.shape().extents;
      for (int i = 0; i < kRank; ++i) {
        if (i != axis && own[i] != first[i]) {
          fail(name, ": tensor ", number, " is ", own, " and the first is ", first, ", but they are joined along axis ",
               axis);
        }
      }
      if (own[axis] > std::numeric_limits<Index>::max() - out[axis])
        fail(name, ": tensor ", number, ", ", own, ", overflows the index");
      out[axis] += own[axis];
      ++number;
    }
    checkExtents(name, out);
    return {out};
  }

  auto& ref(Coords<kRank> coords) const {
    auto part = parts->begin();
    for (; coords[axis] >= part->shape().extents[axis]; ++part) coords[axis] -= part->shape().extents[axis];
    return part->ref(coords);
  }

  auto cropped(const Box<kRank>& box) const {
    using Slice = decltype(sliceNode(parts->front(), box));
    std::vector<Slice> shown;
    for (Index start = 0; const Part& part : *parts) {
      const Index length = part.shape().extents[axis];
      const Box<kRank> own = box.within(axis, std::exchange(start, start + length), length);
      if (own.extents[axis] != 0) shown.push_back(sliceNode(part, own));
    }
    return JoinNode<Slice>(name, std::move(shown), axis);
  }

  const auto& owner() const { return ownerOf(parts->front()); }

  const char* name;
  std::shared_ptr<const std::vector<Part>> parts;
  Index axis;
  Identity identity;
};

}  // namespace weft::detail
