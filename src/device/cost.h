#pragma once

#include <algorithm>
#include <ostream>

#include "../core/eigen_adapter.h"
#include "../core/error.h"

namespace weft {

/// What one item of a `parallelFor` costs, from which the pool decides how many threads are worth waking.
class TensorOpCost {
 public:
  TensorOpCost() = default;
  TensorOpCost(double bytesLoaded, double bytesStored, double cycles)
      : loaded_(bytesLoaded), stored_(bytesStored), cycles_(cycles) {}
  TensorOpCost(double bytesLoaded, double bytesStored, double cycles, bool isVectorized, double packetSize)
      : TensorOpCost(bytesLoaded, bytesStored, isVectorized ? cycles / packetSize : cycles) {}

  template <class T>
  static constexpr int AddCost() {
    return NumTraits<T>::AddCost;
  }
  template <class T>
  static constexpr int MulCost() {
    return NumTraits<T>::MulCost;
  }
  template <class T>
  static constexpr int DivCost() {
    return detail::eigen::functor_traits<detail::eigen::scalar_quotient_op<T, T>>::Cost;
  }
  template <class T>
  static constexpr int ModCost() {
    return DivCost<T>();
  }
  template <class From, class To>
  static constexpr int CastCost() {
    return std::is_same_v<From, To> ? 0 : AddCost<To>();
  }

  double bytes_loaded() const { return loaded_; }
  double bytes_stored() const { return stored_; }
  double compute_cycles() const { return cycles_; }
  double total_cost(double perByteLoaded, double perByteStored, double perCycle) const {
    return loaded_ * perByteLoaded + stored_ * perByteStored + cycles_ * perCycle;
  }

  void dropMemoryCost() { loaded_ = stored_ = 0; }
  TensorOpCost cwiseMin(const TensorOpCost& other) const {
    return {std::min(loaded_, other.loaded_), std::min(stored_, other.stored_), std::min(cycles_, other.cycles_)};
  }
  TensorOpCost cwiseMax(const TensorOpCost& other) const {
    return {std::max(loaded_, other.loaded_), std::max(stored_, other.stored_), std::max(cycles_, other.cycles_)};
  }

  friend TensorOpCost operator+(const TensorOpCost& a, const TensorOpCost& b) {
    return {a.loaded_ + b.loaded_, a.stored_ + b.stored_, a.cycles_ + b.cycles_};
  }
  friend TensorOpCost operator*(const TensorOpCost& cost, double factor) {
    return {cost.loaded_ * factor, cost.stored_ * factor, cost.cycles_ * factor};
  }
  friend TensorOpCost operator*(double factor, const TensorOpCost& cost) { return cost * factor; }
  TensorOpCost& operator+=(const TensorOpCost& other) { return *this = *this + other; }
  TensorOpCost& operator*=(double factor) { return *this = *this * factor; }

  friend std::ostream& operator<<(std::ostream& out, const TensorOpCost& cost) {
    return out << cost.loaded_ << " bytes loaded, " << cost.stored_ << " bytes stored, " << cost.cycles_ << " cycles";
  }

 private:
  double loaded_ = 0;
  double stored_ = 0;
  double cycles_ = 0;
};

}  // namespace weft
