#pragma once

#include "map.h"

namespace weft {

/// What an output kernel is told about its block. With `swapped_arguments`, as for row-major operands, the block's rows
/// run over the right operand's free axes.
struct TensorContractionParams {
  bool swapped_arguments = false;
};

struct NoOpOutputKernel {
  template <class Mapper, class IndexType>
  EIGEN_DEVICE_FUNC void operator()(const Mapper&, const TensorContractionParams&, IndexType, IndexType, IndexType,
                                    IndexType) const {}
};

namespace detail {

/// The result has the free axes of the left operand, then those of the right.
template <Node Lhs, Node Rhs, int Count>
struct ContractNode
    : Branch<NodeKind::Computed, typename Lhs::Scalar, std::max(Lhs::kRank + Rhs::kRank - 2 * Count, 0), Lhs, Rhs> {
  static_assert(Count <= Lhs::kRank && Count <= Rhs::kRank,
                "weft: more index pairs are given than an operand has axes");
  using Scalar = typename Lhs::Scalar;
  using ContractNode::Branch::kRank;
  static constexpr bool kIsContraction = true;
  static constexpr bool kIsTotal = true;
  static constexpr int kLhsFree = Lhs::kRank - Count;

  EIGEN_DEVICE_FUNC ContractNode(Lhs lhs, Rhs rhs, const IndexPairs<Count>& given)
      : ContractNode::Branch(ByMembers<>{}, std::move(lhs), std::move(rhs)), pairs(given) {}

  EIGEN_DEVICE_FUNC Shape<kRank> shape() const {
    const auto lhs = this->first().shape().extents;
    const auto rhs = this->second().shape().extents;
    checkAxes("contract (lhs)", pairs.first, lhs);
    checkAxes("contract (rhs)", pairs.second, rhs);
    for (int i = 0; i < Count; ++i) {
      if (lhs[pairs.first[i]] != rhs[pairs.second[i]]) {
        fail("contract: axis ", pairs.first[i], " of lhs ", lhs, " has extent ", lhs[pairs.first[i]], ", but axis ",
             pairs.second[i], " of rhs ", rhs, " has ", rhs[pairs.second[i]]);
      }
    }
    const Extents<kRank + Count> joint = jointExtents(lhs, rhs);
    Shape<kRank> out;
    for (int axis = 0; axis < kRank; ++axis) out.extents[axis] = joint[axis];
    checkExtents("contract", out.extents);
    return out;
  }

  // The joint index space has the result's axes, then the contracted ones.
  EIGEN_DEVICE_FUNC Extents<Lhs::kRank> lhsJointAxes() const { return jointAxes<Lhs::kRank>(pairs.first, 0); }
  EIGEN_DEVICE_FUNC Extents<Rhs::kRank> rhsJointAxes() const { return jointAxes<Rhs::kRank>(pairs.second, kLhsFree); }

  EIGEN_DEVICE_FUNC Extents<kRank + Count> jointExtents(const Extents<Lhs::kRank>& lhs,
                                                        const Extents<Rhs::kRank>& rhs) const {
    Extents<kRank + Count> joint{};
    for (int axis = 0; const Index target : lhsJointAxes()) joint[target] = lhs[axis++];
    for (int axis = 0; const Index target : rhsJointAxes()) joint[target] = rhs[axis++];
    return joint;
  }

  EIGEN_DEVICE_FUNC Scalar at(const Coords<kRank>& coords) const {
    using Wide = AccumulatorOf<Scalar>;
    const auto extents = jointExtents(this->first().shape().extents, this->second().shape().extents);
    Coords<kRank + Count> joint{};
    for (int axis = 0; axis < kRank; ++axis) joint[axis] = coords[axis];
    Wide total = zero<Wide>();
    for (bool more = product(extents) != 0; more; more = advance<ColMajor>(joint, extents, ~allAxes(kRank))) {
      auto lhs = lhsJointAxes();
      auto rhs = rhsJointAxes();
      for (Index& axis : lhs) axis = joint[axis];
      for (Index& axis : rhs) axis = joint[axis];
      total = math::multiplyAdd(convert<Wide>(this->first().at(lhs)), convert<Wide>(this->second().at(rhs)), total);
    }
    return convert<Scalar>(total);
  }

  template <Node A, Node B>
  EIGEN_DEVICE_FUNC auto with(A a, B b) const {
    return ContractNode<A, B, Count>(std::move(a), std::move(b), pairs);
  }
  template <class W>
  EIGEN_DEVICE_FUNC auto widened() const {
    return with(convertNode<W>(this->first()), convertNode<W>(this->second()));
  }

  IndexPairs<Count> pairs;

 private:
  template <int OperandRank>
  EIGEN_DEVICE_FUNC static Extents<OperandRank> jointAxes(const Extents<Count>& contracted, int nextFree) {
    Extents<OperandRank> axes{};
    for (int axis = 0; axis < OperandRank; ++axis) {
      if (!contains(axisSetOf(contracted), axis)) axes[axis] = nextFree++;
    }
    for (int i = 0; i < Count; ++i) axes[contracted[i]] = kRank + i;
    return axes;
  }
};

template <Node Lhs, Node Rhs, int Count>
EIGEN_DEVICE_FUNC auto contractNode(Lhs lhs, Rhs rhs, const IndexPairs<Count>& pairs) {
  using T = CommonScalarOf<Lhs, Rhs>;
  return ContractNode(castNode<T>(std::move(lhs)), castNode<T>(std::move(rhs)), pairs);
}

/// A contraction whose result, seen as a column-major matrix, is then edited in blocks by a user's kernel.
template <class Kernel, Node Product>
struct OutputKernelNode : Branch<NodeKind::Computed, typename Product::Scalar, Product::kRank, Product> {
  static constexpr bool kHasAt = false;

  EIGEN_DEVICE_FUNC OutputKernelNode(Kernel given, Product product)
      : OutputKernelNode::Branch(std::move(product)), kernel(std::move(given)) {}
  EIGEN_DEVICE_FUNC Shape<Product::kRank> shape() const { return this->first().shape(); }

  template <Node Other>
  auto with(Other other) const {
    return OutputKernelNode<Kernel, Other>(kernel, std::move(other));
  }

  Kernel kernel;
};

template <class Kernel, Node Product>
EIGEN_DEVICE_FUNC auto withOutputKernel(Kernel kernel, Product product) {
  if constexpr (std::is_same_v<Kernel, NoOpOutputKernel>) {
    return product;
  } else {
    return OutputKernelNode(std::move(kernel), std::move(product));
  }
}

}  // namespace detail
}  // namespace weft
