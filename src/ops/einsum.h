#pragma once

#include "../expr/nodes/contraction.h"
#include "../expr/nodes/operation.h"
#include "../expr/tensor_base.h"

namespace weft {
namespace detail {

/// A string literal as a template argument.
template <std::size_t Size>
struct FixedText {
  constexpr FixedText(const char (&given)[Size]) { std::copy_n(given, Size, text); }
  char text[Size]{};
};

template <class First, class... Others>
constexpr auto commonOfAll() {
  if constexpr (sizeof...(Others) == 0) {
    return std::type_identity<First>{};
  } else {
    using Common = CommonScalar<First, typename decltype(commonOfAll<Others...>())::type>;
    static_assert(!std::is_void_v<Common>, "weft: these scalar types have no common type; use cast<T>()");
    return std::type_identity<Common>{};
  }
}

template <TensorLike... Operands>
constexpr auto subscriptsOf(std::string_view text) {
  constexpr std::array kRanks{Traits<DerivedOf<Operands>>::NumDimensions...};
  return Subscripts<(Traits<DerivedOf<Operands>>::NumDimensions + ...)>(text, kRanks);
}

/// The indices that only one of two factors has, and that are summed.
template <std::size_t Axes>
EIGEN_DEVICE_FUNC constexpr AxisSet loneIndices(const std::array<std::uint8_t, Axes>& indices, int firstRank,
                                                int resultRank) {
  std::array<AxisSet, 2> used{};
  for (int axis = 0; axis < int{Axes}; ++axis) used[axis >= firstRank ? 1 : 0] |= axisBit(indices[axis]);
  return (used[0] ^ used[1]) & ~allAxes(resultRank);
}

/// Whether an einsum may have partial results: products of some factors, or sums within one of them.
template <TensorLike First, TensorLike... Others, int Axes>
constexpr bool hasPartialResults(const Subscripts<Axes>& subscripts) {
  return sizeof...(Others) > 1 ||
         (sizeof...(Others) == 1 &&
          loneIndices(subscripts.indices, Traits<DerivedOf<First>>::NumDimensions, subscripts.rank) != 0);
}

/// The same for two factors and a text that is known at run time. An index of extent 1 sums nothing.
struct HasPartialSums {
  template <Node N>
  EIGEN_DEVICE_FUNC bool operator()(const N& node) const {
    bool sums = true;
    if constexpr (requires { node.indices; }) {
      const AxisSet lone = loneIndices(node.indices.ofAxes(), ChildOf<N>::kRank, N::kRank);
      sums = false;
      for (int index = 0; const Index extent : node.jointExtents()) sums |= contains(lone, index++) && extent > 1;
    }
    return sums;
  }
};

/// With `StaysWide`, 16-bit floats are rounded only at the end.
template <int Rank, bool StaysWide, int Axes, Node... Factors>
EIGEN_DEVICE_FUNC auto einsumOf(const Subscripts<Axes>& subscripts, Factors... factors) {
  using T = typename decltype(commonOfAll<typename Factors::Scalar...>())::type;
  using Wide = std::conditional_t<StaysWide, AccumulatorOf<T>, T>;
  return convertNode<T, RoundTotal>(
      ContractionNode(AxisLabels<Rank, Axes>(subscripts), convertNode<Wide>(castNode<T>(std::move(factors)))...));
}

template <int Axes>
void checkSubscripts(const Subscripts<Axes>& subscripts, std::string_view text, int rank, Span<const int> ranks) {
  const auto refuse = [&](auto... cause) { fail("einsum: in \"", std::string(text).c_str(), "\", ", cause...); };
  const char culprit[] = {subscripts.culprit, '\0'};
  switch (subscripts.error) {
    case SubscriptsError::None:
      return subscripts.rank == rank ? void() : refuse("the result has rank ", subscripts.rank, ", not ", rank);
    case SubscriptsError::Character:
      return refuse("'", culprit, "' is not a letter");
    case SubscriptsError::Ellipsis:
      return refuse("an ellipsis must be three dots, once in a term");
    case SubscriptsError::Arrow:
      return refuse("'->' must appear once, before the result");
    case SubscriptsError::OperandCount:
      return refuse("the number of terms is not that of the operands, ", ranks.size());
    case SubscriptsError::OperandRank:
      return refuse("the term of operand ", subscripts.operand, " does not fit its rank, ", ranks[subscripts.operand]);
    case SubscriptsError::OutputRepeats:
      return refuse("the result has index '", culprit, "' twice");
    case SubscriptsError::OutputUnknown:
      return refuse("the result's index '", culprit, "' is in no operand");
    case SubscriptsError::OutputEllipsis:
      return refuse("the result needs an ellipsis, as an operand's has axes");
    case SubscriptsError::TooManyIndices:
      return refuse("there are more than ", kMaxRank, " indices");
  }
}

}  // namespace detail

/// A sum of products in NumPy's notation, as in `einsum<"bij,bjk->bik">(a, b)`.
template <detail::FixedText Text, TensorLike... Operands>
  requires(sizeof...(Operands) > 0)
EIGEN_DEVICE_FUNC auto einsum(Operands&&... operands) {
  using Error = detail::SubscriptsError;
  constexpr auto kSubscripts = detail::subscriptsOf<Operands...>({Text.text, sizeof(Text.text) - 1});
  constexpr Error kError = kSubscripts.error;
  static_assert(kError != Error::Character, "weft: the indices of an einsum must be letters");
  static_assert(kError != Error::Ellipsis, "weft: an einsum's ellipsis must be three dots, once in a term");
  static_assert(kError != Error::Arrow, "weft: an einsum's arrow must appear once, before the result");
  static_assert(kError != Error::OperandCount, "weft: an einsum needs one term for each operand");
  static_assert(kError != Error::OperandRank, "weft: a term of this einsum does not fit the rank of its operand");
  static_assert(kError != Error::OutputRepeats, "weft: the result of this einsum has an index twice");
  static_assert(kError != Error::OutputUnknown, "weft: the result of this einsum has an index that is in no operand");
  static_assert(kError != Error::OutputEllipsis,
                "weft: the result of this einsum needs an ellipsis, as an operand's has axes");
  static_assert(kError != Error::TooManyIndices, "weft: an einsum has at most 64 indices");
  constexpr bool kStaysWide = kError == Error::None && detail::hasPartialResults<Operands...>(kSubscripts);
  return detail::wrap(
      detail::einsumOf<kSubscripts.rank, kStaysWide>(kSubscripts, detail::nodeOf(std::forward<Operands>(operands))...));
}

/// The same with a text that is known at run time, and gives a result of this rank.
template <int Rank, TensorLike... Operands>
  requires(sizeof...(Operands) > 0 && Rank >= 0)
auto einsum(std::string_view text, Operands&&... operands) {
  const auto subscripts = detail::subscriptsOf<Operands...>(text);
  detail::checkSubscripts(subscripts, text, Rank,
                          std::array{detail::Traits<detail::DerivedOf<Operands>>::NumDimensions...});
  auto node = detail::einsumOf<Rank, (sizeof...(Operands) > 2)>(subscripts,
                                                                detail::nodeOf(std::forward<Operands>(operands))...);
  if constexpr (sizeof...(Operands) == 2 && detail::HalfFloat<typename decltype(node)::Scalar>) {
    auto wide =
        detail::convertNode<typename decltype(node)::Scalar, detail::RoundTotal>(node.template widened<float>());
    return detail::wrap(detail::EitherNode(detail::HasPartialSums{}, std::move(wide), std::move(node)));
  } else {
    return detail::wrap(std::move(node));
  }
}

}  // namespace weft
