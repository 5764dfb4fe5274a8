// What weft needs of Eigen, and the names that it takes from there.
#pragma once

#include <Eigen/Core>

#include <cstddef>
#include <type_traits>

#include "macros.h"

#if !EIGEN_VERSION_AT_LEAST(3, 4, 0)
#error "weft needs Eigen 3.4 or later"
#endif
static_assert(std::is_same_v<Eigen::Index, std::ptrdiff_t> && sizeof(std::ptrdiff_t) == 8,
              "weft needs a 64-bit Eigen::Index; leave EIGEN_DEFAULT_DENSE_INDEX_TYPE undefined, and give a narrower "
              "index type to each Tensor that needs one");

namespace weft {

using Eigen::bfloat16;
using Eigen::DenseIndex;
using Eigen::half;
using Eigen::Index;
using Eigen::NumTraits;

using Eigen::Aligned;
using Eigen::Aligned128;
using Eigen::Aligned16;
using Eigen::Aligned32;
using Eigen::Aligned64;
using Eigen::Aligned8;
using Eigen::AlignedMax;
using Eigen::AutoAlign;
using Eigen::ColMajor;
using Eigen::DontAlign;
using Eigen::Dynamic;
using Eigen::RowMajor;
using Eigen::Unaligned;

using Eigen::PropagateFast;
using Eigen::PropagateNaN;
using Eigen::PropagateNumbers;
using Eigen::ReadOnlyAccessors;
using Eigen::WriteAccessors;

namespace numext = Eigen::numext;

}  // namespace weft
