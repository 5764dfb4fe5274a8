// The names that programs written for Eigen's Tensor module take from its `internal` namespace. The reducers and the
// random generators are in functor/.
#pragma once

#include "../expr/tensor_base.h"

namespace weft::internal {

template <class X>
struct traits : detail::eigen::traits<X> {};

template <TensorLike X>
struct traits<X> {
  using Scalar = typename detail::Traits<detail::DerivedOf<X>>::Scalar;
  using Index = typename detail::Traits<detail::DerivedOf<X>>::Index;
  using StorageKind = Eigen::Dense;
  static constexpr int NumDimensions = detail::Traits<detail::DerivedOf<X>>::NumDimensions;
  static constexpr int Layout = detail::Traits<detail::DerivedOf<X>>::Layout;
};

template <detail::IndexArray A>
struct array_size {
  static constexpr Index value = detail::requiredLength<std::remove_cvref_t<A>>();
};

template <detail::IndexArray A>
EIGEN_DEVICE_FUNC constexpr Index array_prod(const A& values) {
  return detail::product(detail::toIndices(values));
}

template <std::size_t I, detail::IndexArray A>
EIGEN_DEVICE_FUNC constexpr auto array_get(const A& values) {
  return values[I];
}

/// An entry that its type fixes is a constant, even in a list that is not.
template <std::size_t I, class First, class... Others>
EIGEN_DEVICE_FUNC constexpr Index array_get(const IndexList<First, Others...>& values) {
  using Entry = std::tuple_element_t<I, std::tuple<First, Others...>>;
  if constexpr (std::is_empty_v<Entry>) {
    return Entry{};
  } else {
    return values[I];
  }
}

using detail::eigen::blas_data_mapper;
using detail::eigen::functor_traits;
using detail::eigen::packet_traits;
using detail::eigen::unpacket_traits;
using std::is_base_of;
using std::is_same;
using std::remove_const;

/// For `generate`: exp(-sum of (coordinate - mean)^2 / (2 deviation^2)).
template <class T, class IndexType, std::size_t Rank>
class GaussianGenerator {
 public:
  static constexpr bool kIsPure = true;

  EIGEN_DEVICE_FUNC GaussianGenerator(const array<T, Rank>& means, const array<T, Rank>& deviations)
      : means_(means), deviations_(deviations) {}

  EIGEN_DEVICE_FUNC T operator()(const array<IndexType, Rank>& coords) const {
    T exponent(0);
    for (std::size_t axis = 0; axis < Rank; ++axis) {
      const T distance = (static_cast<T>(coords[axis]) - means_[axis]) / deviations_[axis];
      exponent -= distance * distance / T(2);
    }
    return numext::exp(exponent);
  }

 private:
  array<T, Rank> means_;
  array<T, Rank> deviations_;
};

template <class T>
struct scalar_mod2_op : detail::Remainder<T> {};

template <class T>
struct scalar_mod_op {
  EIGEN_DEVICE_FUNC explicit scalar_mod_op(const T& divisor) : divisor_(divisor) {
    if (divisor == T(0)) detail::fail<Error>("scalar_mod_op: the divisor is zero");
  }
  EIGEN_DEVICE_FUNC T operator()(const T& value) const { return detail::Remainder<T>{}(value, divisor_); }

 private:
  T divisor_;
};

template <class T>
struct scalar_fmod_op {
  EIGEN_DEVICE_FUNC T operator()(const T& a, const T& b) const { return numext::fmod(a, b); }
};

template <class T>
struct scalar_clamp_op {
  EIGEN_DEVICE_FUNC scalar_clamp_op(const T& low, const T& high) : low_(low), high_(high) {}
  EIGEN_DEVICE_FUNC T operator()(const T& value) const { return value < low_ ? low_ : high_ < value ? high_ : value; }

 private:
  T low_;
  T high_;
};

// Eigen Core's functors. Its comparison functors take one of these.
using detail::eigen::bind1st_op;
using detail::eigen::bind2nd_op;
using detail::eigen::ComparisonName;
using enum detail::eigen::ComparisonName;
using detail::eigen::scalar_abs2_op;
using detail::eigen::scalar_abs_op;
using detail::eigen::scalar_absolute_difference_op;
using detail::eigen::scalar_acos_op;
using detail::eigen::scalar_acosh_op;
using detail::eigen::scalar_arg_op;
using detail::eigen::scalar_asin_op;
using detail::eigen::scalar_asinh_op;
using detail::eigen::scalar_atan_op;
using detail::eigen::scalar_atanh_op;
using detail::eigen::scalar_bessel_i0_op;
using detail::eigen::scalar_bessel_i0e_op;
using detail::eigen::scalar_bessel_i1_op;
using detail::eigen::scalar_bessel_i1e_op;
using detail::eigen::scalar_bessel_j0_op;
using detail::eigen::scalar_bessel_j1_op;
using detail::eigen::scalar_bessel_k0_op;
using detail::eigen::scalar_bessel_k0e_op;
using detail::eigen::scalar_bessel_k1_op;
using detail::eigen::scalar_bessel_k1e_op;
using detail::eigen::scalar_bessel_y0_op;
using detail::eigen::scalar_bessel_y1_op;
using detail::eigen::scalar_betainc_op;
using detail::eigen::scalar_boolean_and_op;
using detail::eigen::scalar_boolean_not_op;
using detail::eigen::scalar_boolean_or_op;
using detail::eigen::scalar_boolean_xor_op;
using detail::eigen::scalar_cast_op;
using detail::eigen::scalar_ceil_op;
using detail::eigen::scalar_cmp_op;
using detail::eigen::scalar_conj_product_op;
using detail::eigen::scalar_conjugate_op;
using detail::eigen::scalar_constant_op;
using detail::eigen::scalar_cos_op;
using detail::eigen::scalar_cosh_op;
using detail::eigen::scalar_cube_op;
using detail::eigen::scalar_difference_op;
using detail::eigen::scalar_digamma_op;
using detail::eigen::scalar_erf_op;
using detail::eigen::scalar_erfc_op;
using detail::eigen::scalar_exp_op;
using detail::eigen::scalar_expm1_op;
using detail::eigen::scalar_floor_op;
using detail::eigen::scalar_gamma_sample_der_alpha_op;
using detail::eigen::scalar_hypot_op;
using detail::eigen::scalar_identity_op;
using detail::eigen::scalar_igamma_der_a_op;
using detail::eigen::scalar_igamma_op;
using detail::eigen::scalar_igammac_op;
using detail::eigen::scalar_imag_op;
using detail::eigen::scalar_imag_ref_op;
using detail::eigen::scalar_inverse_op;
using detail::eigen::scalar_isfinite_op;
using detail::eigen::scalar_isinf_op;
using detail::eigen::scalar_isnan_op;
using detail::eigen::scalar_lgamma_op;
using detail::eigen::scalar_log10_op;
using detail::eigen::scalar_log1p_op;
using detail::eigen::scalar_log2_op;
using detail::eigen::scalar_log_op;
using detail::eigen::scalar_logistic_op;
using detail::eigen::scalar_max_op;
using detail::eigen::scalar_min_op;
using detail::eigen::scalar_ndtri_op;
using detail::eigen::scalar_opposite_op;
using detail::eigen::scalar_polygamma_op;
using detail::eigen::scalar_pow_op;
using detail::eigen::scalar_product_op;
using detail::eigen::scalar_quotient_op;
using detail::eigen::scalar_real_op;
using detail::eigen::scalar_real_ref_op;
using detail::eigen::scalar_rint_op;
using detail::eigen::scalar_round_op;
using detail::eigen::scalar_rsqrt_op;
using detail::eigen::scalar_score_coeff_op;
using detail::eigen::scalar_shift_left_op;
using detail::eigen::scalar_shift_right_op;
using detail::eigen::scalar_sign_op;
using detail::eigen::scalar_sin_op;
using detail::eigen::scalar_sinh_op;
using detail::eigen::scalar_sqrt_op;
using detail::eigen::scalar_square_op;
using detail::eigen::scalar_sum_op;
using detail::eigen::scalar_tan_op;
using detail::eigen::scalar_tanh_op;
using detail::eigen::scalar_zeta_op;

#if EIGEN_VERSION_AT_LEAST(5, 0, 0)
using detail::eigen::scalar_atan2_op;
using detail::eigen::scalar_bitwise_and_op;
using detail::eigen::scalar_bitwise_not_op;
using detail::eigen::scalar_bitwise_or_op;
using detail::eigen::scalar_bitwise_xor_op;
using detail::eigen::scalar_boolean_select_op;
using detail::eigen::scalar_carg_op;
using detail::eigen::scalar_cbrt_op;
using detail::eigen::scalar_exp2_op;
using detail::eigen::scalar_trunc_op;
using detail::eigen::scalar_unary_pow_op;
using detail::eigen::scalar_zero_op;
#endif

}  // namespace weft::internal
