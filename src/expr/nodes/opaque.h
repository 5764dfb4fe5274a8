// Users' functors may give another answer each time they are called, so none is called twice for one element.
#pragma once

#include <algorithm>
#include <vector>

#include "../../functor/stateful.h"
#include "eval.h"
#include "join.h"

namespace weft::detail {

/// Element-wise work by a user's functor. It is fused like any other, unless that would repeat a call.
template <class F, Node... Args>
struct OpaqueNode : MapNode<F, Args...> {
  static constexpr bool kIsOpaque = true;
  static constexpr bool kHasOpaque = true;
  static constexpr bool kIsTotal = false;

  EIGEN_DEVICE_FUNC OpaqueNode(F given, Args... args) : OpaqueNode::MapNode(std::move(given), std::move(args)...) {}

  template <Node... Others>
  auto with(Others... others) const {
    return OpaqueNode<F, Others...>(this->functor, std::move(others)...);
  }

  Identity identity;
};

/// A functor that is called once for each element, in order, and whose values are stored.
template <class F, Node... Args>
EIGEN_DEVICE_FUNC auto statefulNode(F functor, Args... args) {
  MapNode values(Stateful<F>{std::move(functor)}, std::move(args)...);
  return EvalNode<decltype(values), true>(std::move(values));
}

template <class F, Node... Args>
EIGEN_DEVICE_FUNC auto usersNode(F functor, Args... args) {
  if constexpr (requires(const F& fixed, const typename Args::Scalar&... values) { fixed(values...); }) {
    return OpaqueNode(std::move(functor), std::move(args)...);
  } else {
    return statefulNode(std::move(functor), std::move(args)...);
  }
}

template <class N>
concept Opaque = N::kIsOpaque;

/// The same value, with the results of every user's functor stored.
template <Node N>
auto storingOpaque(const N& node) {
  if constexpr (!N::kHasOpaque || ExpandsFormula<N> || SharesNode<N>) {
    return node;  // A named node has done this to its operands.
  } else if constexpr (JoinsParts<N>) {
    std::vector<decltype(storingOpaque(node.parts->front()))> parts;
    for (const auto& part : *node.parts) parts.push_back(storingOpaque(part));
    JoinNode joined(node.name, std::move(parts), node.axis);
    joined.identity = node.identity;
    return joined;
  } else {
    auto rebuilt = unpack(node.children, [&](const auto&... child) { return node.with(storingOpaque(child)...); });
    if constexpr (requires { node.identity; }) rebuilt.identity = node.identity;
    if constexpr (Opaque<N>) {
      return EvalNode<decltype(rebuilt)>(std::move(rebuilt));
    } else {
      return rebuilt;
    }
  }
}

template <class... Functors>
struct FunctorList {
  template <class... Others>
  constexpr FunctorList<Functors..., Others...> operator+(FunctorList<Others...>) const {
    return {};
  }
  template <class F>
  static constexpr int kCountOf = (0 + ... + int{std::is_same_v<F, Functors>});
  static constexpr bool kHasTwins = ((kCountOf<Functors> > 1) || ...);
};

template <Node N>
constexpr auto opaqueFunctorsOf();

template <std::size_t... I, Node... Operands>
constexpr auto opaqueFunctorsIn(const IndexedPack<std::index_sequence<I...>, Operands...>*) {
  return (FunctorList<>{} + ... + opaqueFunctorsOf<Operands>());
}

template <Node N>
constexpr auto opaqueFunctorsOf() {
  if constexpr (!N::kHasOpaque) {
    return FunctorList<>{};
  } else if constexpr (ExpandsFormula<N>) {
    return opaqueFunctorsOf<decltype(N::input)>();
  } else if constexpr (SharesNode<N>) {
    return opaqueFunctorsOf<std::remove_cvref_t<decltype(*std::declval<N>().shared)>>();
  } else if constexpr (JoinsParts<N>) {
    using Part = std::remove_cvref_t<decltype(std::declval<N>().parts->front())>;
    return opaqueFunctorsOf<Part>() + opaqueFunctorsOf<Part>();
  } else if constexpr (Opaque<N>) {
    return FunctorList<typename N::Functor>{} + opaqueFunctorsIn(static_cast<decltype(N::children)*>(nullptr));
  } else {
    return opaqueFunctorsIn(static_cast<decltype(N::children)*>(nullptr));
  }
}

/// Work on a tensor that does not stretch does not stretch either.
template <Node N>
constexpr bool mayHaveStretchyAxis() {
  if constexpr (N::kKind == NodeKind::Map) {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return ((ChildOf<N, I>::kRank == 0 || mayHaveStretchyAxis<ChildOf<N, I>>()) && ...);
    }(std::make_index_sequence<N::kChildren>{});
  } else {
    return N::kMayStretch;
  }
}

/// Whether a view or a stretch shows an element of a user's functor several times.
template <Node N, bool IsRepeated = false>
constexpr bool stretchesOpaque() {
  if constexpr (!N::kHasOpaque || SharesNode<N> || ExpandsFormula<N>) {
    return false;
  } else if constexpr (JoinsParts<N>) {
    return stretchesOpaque<std::remove_cvref_t<decltype(std::declval<N>().parts->front())>>();
  } else if constexpr (Opaque<N> && IsRepeated) {
    return true;
  } else {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      if constexpr (N::kKind == NodeKind::Map) {
        constexpr bool kHasSiblings = (int{!ChildOf<N, I>::kIsBareScalar} + ...) > 1;
        return (stretchesOpaque<ChildOf<N, I>, (IsRepeated || ChildOf<N, I>::kRank < N::kRank ||
                                                (kHasSiblings && mayHaveStretchyAxis<ChildOf<N, I>>()))>() ||
                ...);
      } else if constexpr (N::kKind == NodeKind::View) {
        return stretchesOpaque<ChildOf<N>, (IsRepeated || !N::View::kWritable)>();
      } else {
        return (stretchesOpaque<ChildOf<N, I>>() || ...);
      }
    }(std::make_index_sequence<N::kChildren>{});
  }
}

template <Node N>
inline constexpr bool kMayRepeatOpaque = stretchesOpaque<N>() || decltype(opaqueFunctorsOf<N>())::kHasTwins;

/// A node that calls no functor twice for an element, as far as its type can tell.
template <Node N>
auto calledOnce(const N& node) {
  if constexpr (kMayRepeatOpaque<N>) {
    return storingOpaque(node);
  } else {
    return node;
  }
}

template <Node N>
void listOpaque(const N& node, std::vector<Identity>& identities) {
  if constexpr (Opaque<N>) identities.push_back(node.identity);
  if constexpr (N::kHasOpaque) forEachOperand(node, [&](const auto& operand) { listOpaque(operand, identities); });
}

/// Calls `use` with the node, or with one that stores the values of users' functors if it would compute any twice.
template <Node N, class Use>
WEFT_INLINE void withoutRepeatedCalls(const N& node, const Use& use) {
  if constexpr (stretchesOpaque<N>()) {
    use(storingOpaque(node));
  } else if constexpr (kMayRepeatOpaque<N>) {
    std::vector<Identity> identities;
    listOpaque(node, identities);
    std::sort(identities.begin(), identities.end());
    std::adjacent_find(identities.begin(), identities.end()) == identities.end() ? use(node) : use(storingOpaque(node));
  } else {
    use(node);
  }
}

}  // namespace weft::detail
