// All that is decided about a contraction on a GPU, and all that the decision knows of that GPU.
#pragma once

#include <memory>
#include <vector>

#include "plain_product.h"
#include "search.h"
#include "tma/choice.h"

namespace weft::detail {

/// A vendor's library of matrix products.
class ProductLibrary {
 public:
  /// Fills in the algorithm and the size of its workspace. False if there is none.
  virtual bool chooseAlgorithm(PlainProduct& product) const = 0;
  virtual void append(const PlainProduct& product) const = 0;

 protected:
  ~ProductLibrary() = default;
};

/// What a GPU offers for one type and one epilogue.
struct ContractionTarget {
  std::optional<KernelShapes> kernels;  ///< none if its shared memory holds no tile of this type
  const ProductLibrary* library = nullptr;
  bool hasEpilogue = false;                                ///< that does more than copy the sums
  std::optional<ContractionChoice> choice = std::nullopt;  ///< for tests and tuning: tiles run in this way
  std::optional<TmaTarget> tma = std::nullopt;
  bool prefersLibrary = false;  ///< for all that is bound by arithmetic, as no kernel here is tuned for this GPU
};

enum class ContractionMethod {
  Tiles,
  Tma,
  Library,
  Reduction,         ///< the staged reduction sums the terms
  RealForm,          ///< ask again for the real contraction that this complex one amounts to
  WideFactors,       ///< ask again with the factors in the type of the sums
  SeparateEpilogue,  ///< ask again without the epilogue, and run that afterwards
};

/// The steps, in the order of the members.
struct ContractionConfig {
  struct FactorCopy {
    Factor from;
    Access to;
  };

  /// Each split of K writes sums of its own, and a reduction adds them.
  struct SplitK {
    Index count;
    Index stride;  ///< between the sums of two splits
    Access total;
  };

  /// As the kernel sees it.
  const ContractionProblem& problem() const { return tiled ? tiled->problem() : *untiled; }

  ContractionMethod method = ContractionMethod::Reduction;
  std::vector<FactorCopy> copies;  ///< that evaluate a factor, or put it into another order
  // These two are large, and small products would feel every copy of them.
  std::unique_ptr<const ContractionProblem> untiled;
  std::unique_ptr<const ScheduleSearch> tiled;  ///< with its kernel, its tiles and its packing
  Index panels = 0;                             ///< the temporary for that packing
  std::optional<TmaTile> tma;
  std::optional<PlainProduct> product;  ///< for the library

  std::optional<SplitK> splitK;
  std::optional<Access> staged;  ///< the results, in another order than the output's, into which they are then copied
};

}  // namespace weft::detail
