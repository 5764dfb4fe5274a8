// The ground state of an open Ising chain in a critical transverse field, H = -sum X X - sum Z, by two-site DMRG.
// Every tensor stays on the device.
#pragma once

#include <numbers>
#include <weft/Linalg>

template <weft::AnyDevice Device>
class IsingChain {
  using Index = weft::Index;
  template <int Rank>
  using Array = weft::TensorOn<Device, double, Rank>;

 public:
  static constexpr Index kBond = 32;
  static constexpr Index kLanczosSteps = 5;
  static constexpr int kSweeps = 8;

  /// From its free fermions.
  static double exactEnergy(Index sites) {
    return 1 - 1 / std::sin(std::numbers::pi / static_cast<double>(4 * sites + 2));
  }

  /// All spins begin along the field.
  IsingChain(const Device& device, Index sites)
      : device_(device), w_(on(weft::toDevice(device, siteOperator()).shuffle({1, 0, 2, 3}))) {
    sites_.assign(sites, unitVector(2, 0));
    behind_.push_back(unitVector(3, 0));
    ahead_.push_back(unitVector(3, 2));
    for (Index site = 0; site + 2 < sites; ++site) absorb(sites_[site]);
    turn();
  }

  /// The chain is its own mirror image, so this goes to the right and then turns it round. Returns the energy.
  Array<0> sweep() {
    for (std::size_t site = 0;; ++site) {
      Array<4> pair = on(weft::einsum<"asb,btc->astc">(sites_[site], sites_[site + 1]));
      Array<0> energy = minimise(pair);
      auto [u, s, vh, discarded] = weft::linalg::svd(device_, pair, {0, 1}, {.maxRank = kBond});
      sites_[site] = std::move(u);
      sites_[site + 1] = on(s.reshape({s.size(), 1, 1}).broadcastTo(vh.dimensions()) * vh);
      if (site + 2 == sites_.size()) {
        turn();
        return energy;
      }
      absorb(sites_[site]);
      ahead_.pop_back();
    }
  }

 private:
  /// The Hamiltonian's tensor on one site. Its axes are the left bond, the right bond, the bra and the ket.
  static weft::Tensor<double, 4> siteOperator() {
    weft::Tensor<double, 4> w(3, 3, 2, 2);
    w.setZero();
    const auto entry = [&w](Index left, Index right) { return w.chip(left, 0).chip(right, 0); };
    entry(0, 0).setValues({{1, 0}, {0, 1}});
    entry(1, 0).setValues({{0, 1}, {1, 0}});
    entry(2, 0).setValues({{-1, 0}, {0, 1}});
    entry(2, 1).setValues({{0, -1}, {-1, 0}});
    entry(2, 2).setValues({{1, 0}, {0, 1}});
    return w;
  }

  template <weft::TensorLike Expression>
  Array<Expression::NumDimensions> on(const Expression& expression) const {
    return weft::evaluate(device_, expression);
  }

  Array<3> unitVector(Index size, Index place) const {
    return on(weft::eye<double>(1, size, place).reshape({1, size, 1}));
  }

  void absorb(const Array<3>& site) {
    behind_.push_back(on(weft::einsum<"awb,asc,wxst,btd->cxd">(behind_.back(), site, w_, site)));
  }

  void turn() {
    std::reverse(sites_.begin(), sites_.end());
    for (Array<3>& site : sites_) site = on(site.shuffle({2, 1, 0}));
    w_ = on(w_.shuffle({1, 0, 2, 3}));
    std::swap(behind_, ahead_);
  }

  /// Lanczos steps towards the lowest state of two sites among the others. Returns its energy.
  Array<0> minimise(Array<4>& pair) const {
    auto state = pair.reshape({pair.size()});
    Array<2> basis = on(weft::eye<double>(pair.size(), kLanczosSteps).constant(0));
    Array<2> projected = on(weft::eye<double>(kLanczosSteps, kLanczosSteps).constant(0));
    for (Index step = 0; step < kLanczosSteps; ++step) {
      // Once the steps have found all that there is, the vectors are zero, and so do not lower the energy.
      const auto weight = state.square().sum();
      basis.chip(step, 1).device(device_) = state * (weight > 1e-20).select(weight.rsqrt(), 0);
      pair.device(device_) = weft::einsum<"awb,buvd,wxsu,xytv,cyd->astc">(
          behind_.back(), basis.chip(step, 1).reshape(pair.dimensions()), w_, w_, ahead_.back());
      projected.chip(step, 0).device(device_) = basis.contract(state, {{0, 0}});
      if (step + 1 == kLanczosSteps) break;
      state.device(device_) -= basis.contract(projected.chip(step, 0), {{1, 0}});
      state.device(device_) -= basis.contract(basis.contract(state, {{0, 0}}), {{1, 0}});
    }
    const auto [values, vectors] = weft::linalg::eigh(device_, projected);
    state.device(device_) = basis.contract(vectors.chip(0, 1), {{1, 0}});
    return on(values.chip(0, 0));
  }

  Device device_;
  Array<4> w_;
  std::vector<Array<3>> sites_;
  std::vector<Array<3>> behind_;  ///< the Hamiltonian summed over more and more of the sites that the sweep has passed
  std::vector<Array<3>> ahead_;   ///< the same from the far end
};
