// Splitting a tensor in two, between some of its axes and the others. A new axis, the bond, joins the parts.
#pragma once

#include "../dynamic/tensor.h"
#include "factorisations.h"

namespace weft {
namespace linalg {

/// The bond keeps at least one singular value.
struct Truncation {
  std::optional<Index> maxRank = std::nullopt;
  /// The largest share of the sum of the squared singular values that may be cut. Above 0, a GPU is waited for.
  double cutoff = 0;
};

template <class U, class S, class Vh, class Weight>
struct TruncatedSvd {
  U u;  ///< the given axes, and then the bond
  S s;
  Vh vh;             ///< the bond, and then the other axes
  Weight discarded;  ///< the share of the sum of the squared singular values that was cut, with rank 0
};

}  // namespace linalg

namespace detail {
inline namespace WEFT_ABI {

/// A tensor as a matrix, and the way back from its factors. `Rows` is the number of axes that make the rows, if the
/// tensor's rank is fixed.
template <AnyDevice Device, class X, int Rows>
class Splitting {
  using T = std::remove_const_t<typename X::Scalar>;
  using R = RealOf<T>;

 public:
  Splitting(const Device& device, const char* name, const X& x, const RuntimeAxes& rowAxes)
      : call_(device, name),
        x_(x),
        extents_(RuntimeIndices(x.dimensions()).values),
        rows_(rowAxes.values.size()),
        order_(axesFirst(rowAxes.among(name, extents_), std::ssize(extents_))) {
    extents_ = picked(extents_, order_);
  }

  auto qr() const {
    const auto [q, r] = Factorisations(call_).qr(matrix());
    return linalg::Qr<decltype(left(q)), decltype(right(r))>{left(q), right(r)};
  }

  auto svd(const linalg::Truncation& truncation) const {
    if (truncation.maxRank.value_or(1) < 1)
      fail<Error>("svd: the largest rank, ", *truncation.maxRank, ", is not positive");
    if (!(truncation.cutoff >= 0 && truncation.cutoff <= 1))
      fail<Error>("svd: the cutoff ", truncation.cutoff, " is not from 0 to 1");
    auto whole = Factorisations(call_).svd(matrix());
    Index bond = std::min(whole.s.size(), truncation.maxRank.value_or(whole.s.size()));
    auto discarded = tensorOn<R, ColMajor>(call_.device(), Extents<0>{});
    call_.run(
        [&](EagerContext<Device>& context) {
          Index* kept = context.template allocate<Index>(1);
          context.forEach(
              "truncate", flatGrid(1),
              CutSingularValues<R>{whole.s.data(), whole.s.size(), bond, truncation.cutoff, kept, discarded.data()});
          if (truncation.cutoff > 0) bond = context.download(kept, 1)[0];
        },
        whole.s, discarded);
    const auto strongest = [bond](const auto& vectors) {
      return vectors.slice({0, 0, 0}, {vectors.dimension(0), bond, 1});
    };
    auto u = left(strongest(whole.u));
    auto s = shaped<1>(whole.s.slice({0, 0}, {bond, 1}), {bond});
    auto vh = right(strongest(whole.vh).shuffle({1, 0, 2}).conjugate());
    return linalg::TruncatedSvd<decltype(u), decltype(s), decltype(vh), decltype(discarded)>{
        std::move(u), std::move(s), std::move(vh), std::move(discarded)};
  }

 private:
  static constexpr int kRank = [] {
    if constexpr (DynamicLike<X>) {
      return Dynamic;
    } else {
      return X::NumDimensions;
    }
  }();
  static_assert(kRank == Dynamic || Rows <= kRank, "weft: more axes are given than the tensor has");

  IndexSpan rowExtents() const { return IndexSpan(extents_).first(rows_); }
  IndexSpan columnExtents() const { return IndexSpan(extents_).subspan(rows_); }

  auto matrix() const {
    auto stack = call_.makeChecked(product(rowExtents()), product(columnExtents()));
    if constexpr (DynamicLike<X>) {
      stack.reshape({stack.size()}).device(call_.device()) = x_.shuffle(order_).flat();
    } else {
      stack.reshape(toIndices<kRank>(extents_)).device(call_.device()) = x_.shuffle(order_);
    }
    call_.clean(stack, {}, "tensor");
    return stack;
  }

  template <TensorLike Stack>
  auto left(const Stack& stack) const {
    return shaped<Rows + 1>(stack, joined({rowExtents(), std::array{stack.dimension(1)}}));
  }
  template <TensorLike Stack>
  auto right(const Stack& stack) const {
    return shaped<kRank - Rows + 1>(stack, joined({std::array{stack.dimension(0)}, columnExtents()}));
  }

  /// A new tensor of the kind that is split.
  template <int Rank, TensorLike Stack>
  auto shaped(const Stack& stack, const IndexVector& extents) const {
    if constexpr (DynamicLike<X>) {
      return weft::evaluate(call_.device(), weft::asDynamic(stack).reshape(extents));
    } else {
      return call_.template inLayout<X::Layout>(stack.reshape(toIndices<Rank>(extents)));
    }
  }

  LinalgCall<Device, T> call_;
  const X& x_;
  IndexVector extents_;  ///< in the order of `order_`
  std::size_t rows_;
  IndexVector order_;
};

template <AnyDevice Device, TensorLike X, AxisList Axes>
auto splitting(const Device& device, const char* name, const X& x, const Axes& rowAxes) {
  const auto axes = toAxes<kRankOf<X>>(rowAxes);
  return Splitting<Device, X, std::tuple_size_v<decltype(axes)>>(device, name, x, axes);
}

}  // namespace WEFT_ABI
}  // namespace detail

namespace linalg {
inline namespace WEFT_PUBLIC_ABI {

/// The tensor is the sum over the bond of u * s * vh, but for what is cut.
template <AnyDevice Device, TensorLike X, detail::AxisList Axes>
auto svd(const Device& device, const X& x, const Axes& rowAxes, const Truncation& truncation = {}) {
  return detail::splitting(device, "svd", x, rowAxes).svd(truncation);
}
template <AnyDevice Device, TensorLike X, std::size_t Count>
auto svd(const Device& device, const X& x, const detail::BracedIndex (&rowAxes)[Count],
         const Truncation& truncation = {}) {
  return linalg::svd(device, x, detail::toIndices(rowAxes), truncation);
}
template <AnyDevice Device, DynamicLike X>
auto svd(const Device& device, const X& x, const detail::RuntimeAxes& rowAxes, const Truncation& truncation = {}) {
  return detail::Splitting<Device, X, 0>(device, "svd", x, rowAxes).svd(truncation);
}

template <TensorLike X, detail::AxisList Axes>
auto svd(const X& x, const Axes& rowAxes, const Truncation& truncation = {}) {
  return linalg::svd(detail::homeOf(x), x, rowAxes, truncation);
}
template <TensorLike X, std::size_t Count>
auto svd(const X& x, const detail::BracedIndex (&rowAxes)[Count], const Truncation& truncation = {}) {
  return linalg::svd(detail::homeOf(x), x, rowAxes, truncation);
}
template <DynamicLike X>
auto svd(const X& x, const detail::RuntimeAxes& rowAxes, const Truncation& truncation = {}) {
  return linalg::svd(detail::homeOf(x.flat()), x, rowAxes, truncation);
}

/// `q` has the given axes and then the bond, and `r` the bond and then the other axes.
template <AnyDevice Device, TensorLike X, detail::AxisList Axes>
auto qr(const Device& device, const X& x, const Axes& rowAxes) {
  return detail::splitting(device, "qr", x, rowAxes).qr();
}
template <AnyDevice Device, TensorLike X, std::size_t Count>
auto qr(const Device& device, const X& x, const detail::BracedIndex (&rowAxes)[Count]) {
  return linalg::qr(device, x, detail::toIndices(rowAxes));
}
template <AnyDevice Device, DynamicLike X>
auto qr(const Device& device, const X& x, const detail::RuntimeAxes& rowAxes) {
  return detail::Splitting<Device, X, 0>(device, "qr", x, rowAxes).qr();
}

template <TensorLike X, detail::AxisList Axes>
auto qr(const X& x, const Axes& rowAxes) {
  return linalg::qr(detail::homeOf(x), x, rowAxes);
}
template <TensorLike X, std::size_t Count>
auto qr(const X& x, const detail::BracedIndex (&rowAxes)[Count]) {
  return linalg::qr(detail::homeOf(x), x, rowAxes);
}
template <DynamicLike X>
auto qr(const X& x, const detail::RuntimeAxes& rowAxes) {
  return linalg::qr(detail::homeOf(x.flat()), x, rowAxes);
}

}  // namespace WEFT_PUBLIC_ABI
}  // namespace linalg
}  // namespace weft
