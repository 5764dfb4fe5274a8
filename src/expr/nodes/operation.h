// A node for work that is not a map, a view or a fold. Its `Operation` has
//   kName
//   extents(in...)                      the result's extents, after checking the children's
//   run(kernels, result, children...)   see executor/compute_operation.h
//   store(evaluator, target, children...)   if kTakesStrides, in place of `run`
//   cropped(box, children...)           if kCanBeCropped: a node for that part of the result
#pragma once

#include "../operand.h"
#include "../views/slice.h"

namespace weft::detail {

template <class T, int Rank, class Operation, Node... Children>
struct OperationNode : Branch<NodeKind::Computed, T, Rank, Children...> {
  static constexpr bool kHasAt = false;
  static constexpr bool kCanBeCropped = requires { requires Operation::kCanBeCropped; };
  static constexpr unsigned kNeeds = OperationNode::Branch::kNeeds | kNeedsFaultRecord;

  OperationNode(const Operation& given, Children... inputs)
      : OperationNode::Branch(std::move(inputs)...), operation(given) {}

  template <class F>
  auto withChildren(const F& f) const {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return f(item<I>(this->children)...);
    }(std::index_sequence_for<Children...>{});
  }

  Shape<Rank> shape() const {
    const Extents<Rank> extents =
        withChildren([this](const auto&... child) { return operation.extents(child.shape().extents...); });
    checkExtents(Operation::kName, extents);
    return {extents};
  }

  template <Node... Others>
  auto with(Others... others) const {
    return OperationNode<T, Rank, Operation, Others...>(operation, std::move(others)...);
  }

  auto cropped(const Box<Rank>& box) const {
    return withChildren([&](const auto&... child) { return operation.cropped(box, child...); });
  }

  bool hasSameParameters(const OperationNode& other) const { return isSameState(operation, other.operation); }

  Operation operation;
};

template <class T, class Operation, Node... Children>
auto operationNode(const Operation& operation, Children... children) {
  constexpr int kRank = std::tuple_size_v<decltype(operation.extents(Extents<Children::kRank>{}...))>;
  return OperationNode<T, kRank, Operation, Children...>(operation, std::move(children)...);
}

struct FixedChoice {
  template <Node Second>
  EIGEN_DEVICE_FUNC bool operator()(const Second&) const {
    return takesFirst;
  }
  bool takesFirst;
};

/// One of two nodes of equal extents, chosen at run time. `Choice` is shown the second, and is true for the first.
template <class Choice, Node First, Node Second>
struct EitherNode : Branch<NodeKind::Computed, typename First::Scalar, First::kRank, First, Second> {
  static constexpr bool kMayStretch = First::kMayStretch;
  static constexpr bool kIsTotal = First::kIsTotal && Second::kIsTotal;

  EitherNode(Choice given, First a, Second b) : EitherNode::Branch(std::move(a), std::move(b)), choice(given) {}

  EIGEN_DEVICE_FUNC Shape<First::kRank> shape() const { return this->first().shape(); }
  EIGEN_DEVICE_FUNC bool isFirst() const { return choice(this->second()); }
  EIGEN_DEVICE_FUNC auto at(const Coords<First::kRank>& coords) const {
    return isFirst() ? this->first().at(coords) : this->second().at(coords);
  }

  template <Node A, Node B>
  auto with(A a, B b) const {
    return EitherNode<Choice, A, B>(choice, std::move(a), std::move(b));
  }
  template <class W>
  auto widened() const {
    return with(castNode<W>(this->first()), castNode<W>(this->second()));
  }

  Choice choice;
};

}  // namespace weft::detail
