// The ground state of an open spin-1/2 Heisenberg chain, by two-site DMRG.  usage: ground_state [SITES]
//
// Chains of up to 12 sites are checked against exact diagonalisation.
#include <Eigen/Eigenvalues>
#include <bit>

#include "device.h"

namespace {

using weft::Index;
using Solver = Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>;

template <int Rank>
using Array = weft::TensorOn<Device, double, Rank>;

constexpr Index kBond = 24;
constexpr int kSweeps = 3;
constexpr Index kLanczosSteps = 6;

/// The Hamiltonian's tensor on one site. Its axes are the left bond, the right bond, the bra and the ket.
weft::Tensor<double, 4> siteOperator() {
  weft::Tensor<double, 4> w(5, 5, 2, 2);
  w.setZero();
  const auto entry = [&w](Index left, Index right) { return w.chip(left, 0).chip(right, 0); };
  entry(0, 0).setValues({{1, 0}, {0, 1}});
  entry(1, 0).setValues({{0, 1}, {0, 0}});
  entry(2, 0).setValues({{0, 0}, {1, 0}});
  entry(3, 0).setValues({{0.5, 0}, {0, -0.5}});
  entry(4, 1).setValues({{0, 0}, {0.5, 0}});
  entry(4, 2).setValues({{0, 0.5}, {0, 0}});
  entry(4, 3).setValues({{0.5, 0}, {0, -0.5}});
  entry(4, 4).setValues({{1, 0}, {0, 1}});
  return w;
}

/// The chain is its own mirror image, so one routine sweeps to the right, and then the chain is turned round.
class Chain {
 public:
  Chain(const Device& device, Index sites) : device_(device), w_(weft::toDevice(device, siteOperator())) {
    weft::Tensor<double, 3> spin(1, 2, 1);
    for (Index site = 0; site < sites; ++site) {
      spin.setZero()(0, site % 2, 0) = 1;
      sites_.push_back(weft::toDevice(device, spin));
    }
    weft::Tensor<double, 3> end(1, 5, 1);
    end.setZero()(0, 0, 0) = 1;
    behind_.push_back(weft::toDevice(device, end));
    end.setZero()(0, 4, 0) = 1;
    ahead_.push_back(weft::toDevice(device, end));
    w_ = on(w_.shuffle({1, 0, 2, 3}));
    for (Index site = 0; site + 2 < sites; ++site) absorb(sites_[site]);
    turn();
  }

  double sweep() {
    double energy = 0;
    for (std::size_t site = 0; site + 1 < sites_.size(); ++site) {
      Array<4> pair = on(weft::einsum<"asb,btc->astc">(sites_[site], sites_[site + 1]));
      energy = minimise(pair);
      sites_[site] = strongestStates(pair);
      sites_[site + 1] = on(weft::einsum<"asb,astc->btc">(sites_[site], pair));
      if (site + 2 == sites_.size()) break;
      absorb(sites_[site]);
      ahead_.pop_back();
    }
    turn();
    return energy;
  }

 private:
  template <class Expression>
  Array<Expression::NumDimensions> on(const Expression& expression) const {
    return weft::evaluate(device_, expression);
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

  double dot(const Array<4>& a, const Array<4>& b) const { return weft::toHost(device_, (a * b).sum())(); }

  /// Lanczos steps towards the lowest state of two sites among the others. Returns its energy.
  double minimise(Array<4>& pair) const {
    std::vector<Array<4>> basis;
    Eigen::MatrixXd projected = Eigen::MatrixXd::Zero(kLanczosSteps, kLanczosSteps);
    Array<4> next = pair;
    for (Index step = 0; step < kLanczosSteps && dot(next, next) > 1e-16; ++step) {
      basis.push_back(on(next * (1 / std::sqrt(dot(next, next)))));
      next.device(device_) =
          weft::einsum<"awb,buvd,wxsu,xytv,cyd->astc">(behind_.back(), basis.back(), w_, w_, ahead_.back());
      for (Index earlier = 0; earlier <= step; ++earlier) {
        projected(step, earlier) = dot(basis[earlier], next);
        next.device(device_) -= basis[earlier] * projected(step, earlier);
      }
    }
    const Solver solver(Eigen::MatrixXd(projected.topLeftCorner(std::ssize(basis), std::ssize(basis))));
    pair.device(device_) = pair.constant(0);
    for (Index i = 0; i < std::ssize(basis); ++i) pair.device(device_) += basis[i] * solver.eigenvectors()(i, 0);
    return solver.eigenvalues()(0);
  }

  /// The left site's new tensor: the eigenvectors of its density matrix with the largest weights.
  Array<3> strongestStates(const Array<4>& pair) const {
    const auto density = weft::toHost(device_, weft::einsum<"astc,butc->asbu">(pair, pair));
    const Index states = 2 * pair.dimension(0);
    const Index kept = std::min({states, 2 * pair.dimension(3), kBond});
    const Solver solver(Eigen::MatrixXd(weft::asMatrix(density, states, states)));
    const auto strongest = weft::asTensor(solver.eigenvectors().rightCols(kept));
    return weft::toDevice(device_, strongest.reshape({pair.dimension(0), 2, kept}));
  }

  Device device_;
  Array<4> w_;
  std::vector<Array<3>> sites_;
  std::vector<Array<3>> behind_;  ///< the Hamiltonian summed over more and more of the sites that the sweep has passed
  std::vector<Array<3>> ahead_;   ///< the same from the far end
};

/// The lowest eigenvalue among the states with half the spins up, which include the ground state.
double exactEnergy(Index sites) {
  std::vector<unsigned> states;
  for (unsigned state = 0; state < 1U << sites; ++state) {
    if (std::popcount(state) == sites / 2) states.push_back(state);
  }
  Eigen::MatrixXd hamiltonian = Eigen::MatrixXd::Zero(std::ssize(states), std::ssize(states));
  for (Index i = 0; i < std::ssize(states); ++i) {
    for (unsigned bond = 3; bond < 1U << sites; bond <<= 1U) {
      const bool differ = std::popcount(states[i] & bond) == 1;
      hamiltonian(i, i) += differ ? -0.25 : 0.25;
      if (differ)
        hamiltonian(std::lower_bound(states.begin(), states.end(), states[i] ^ bond) - states.begin(), i) = 0.5;
    }
  }
  return Solver(hamiltonian, Eigen::EigenvaluesOnly).eigenvalues()(0);
}

}  // namespace

int main(int count, char** arguments) {
  return runOnDevice([&](const Device& device) {
    const Index sites = sizeArgument(count, arguments, 10, 2);
    Chain chain(device, sites);
    double energy = 0;
    std::cout.precision(12);
    for (int sweep = 1; sweep <= 2 * kSweeps; ++sweep) std::cout << "energy " << (energy = chain.sweep()) << '\n';
    if (sites > 12) return true;
    const double exact = exactEnergy(sites);
    std::cout << "exact  " << exact << '\n';
    return std::abs(energy - exact) < 1e-7;
  });
}
