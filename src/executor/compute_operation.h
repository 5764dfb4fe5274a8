// An operation's `run` reads its inputs through the kernels, then opens the result and fills it.
#pragma once

#include <optional>

#include "../expr/nodes/operation.h"
#include "operation_context.h"

namespace weft::detail {
inline namespace WEFT_ABI {

/// Dense memory for a result that is not empty: the target's own, unless it has another order or holds an input.
template <class Device, class T>
class Result {
 public:
  Result(OperationContext<Device>& context, const Access& target, IndexSpan extents)
      : context_(context), target_(target), extents_(extents) {}

  IndexSpan extents() const { return extents_; }

  WEFT_OUTLINE T* open(MemoryOrder order) {
    dense_ = order.accessAt(target_.address, target_.type, extents_);
    if (!isSameMapping(dense_, target_) || context_.hasRead(target_))
      dense_.address = addressOf(context_.template allocate<T>(product(extents_)));
    return pointerAt<T>(dense_.address);
  }

  /// With a node's elements to begin with. That costs nothing if the node is the target.
  template <Node N>
  T* open(MemoryOrder order, const N& initial) {
    T* data = open(order);
    if constexpr (N::kKind == NodeKind::Memory || (N::kKind == NodeKind::View && Lowered<N>::kIsCopy)) {
      std::array<Access, 2> operands{dense_, context_.evaluator().strided(initial)};
      if (!isSameMapping(operands[0], operands[1]))
        context_.evaluator().template storeTree<true>(Load<T, 1>{}, operands);
    } else {
      context_.evaluator().store(dense_, initial);
    }
    return data;
  }

  /// The target where it lies, if it holds a node's elements already, is not dense, and holds no other input.
  template <Node N>
  std::optional<StridedElements<T>> tryOpenInPlace(int layout, const N& initial) {
    const auto elements = StridedElements<T>::of(target_, layout);
    if (!elements || context_.hasRead(target_) || !isSameMapping(target_, context_.evaluator().strided(initial)))
      return std::nullopt;
    dense_ = target_;
    return elements;
  }

  T* openFilled(MemoryOrder order, const T& value) {
    T* data = open(order);
    fill(context_.evaluator().backend(), dense_, value);
    return data;
  }

  void close() const {
    if (dense_.address != target_.address) context_.evaluator().program().copy(target_, dense_);
  }

 private:
  OperationContext<Device>& context_;
  const Access& target_;
  IndexSpan extents_;
  Access dense_;
};

template <class Device, class T, int Rank, class Operation, Node... Children>
void compute(Evaluator<Device>& evaluator, const Access& target,
             const OperationNode<T, Rank, Operation, Children...>& node) {
  if constexpr (requires { requires Operation::kTakesStrides; }) {
    node.withChildren([&](const auto&... children) { node.operation.store(evaluator, target, children...); });
  } else {
    const auto extents = node.shape().extents;
    OperationContext<Device> context(evaluator, Operation::kName);
    Result<Device, T> result(context, target, extents);
    node.withChildren([&](const auto&... children) { node.operation.run(context, result, children...); });
    if (Plan::Kernel* last = evaluator.program().lastDescription())
      last->bytes += context.bytesRead() + product(extents) * Index{sizeof(T)};
    result.close();
  }
}

template <class Device, class Choice, Node First, Node Second>
void compute(Evaluator<Device>& evaluator, const Access& target, const EitherNode<Choice, First, Second>& node) {
  node.isFirst() ? evaluator.store(target, node.first()) : evaluator.store(target, node.second());
}

}  // namespace WEFT_ABI
}  // namespace weft::detail
