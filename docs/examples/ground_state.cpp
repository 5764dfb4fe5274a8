// The ground state of a critical Ising chain by DMRG, checked against its exact energy.  usage: ground_state [SITES]
#include "device.h"
#include "ising_chain.h"

int main(int count, char** arguments) {
  return runOnDevice([&](const Device& device) {
    using Chain = IsingChain<Device>;
    const weft::Index sites = sizeArgument(count, arguments, 10, 2);
    Chain chain(device, sites);
    double energy = 0;
    std::cout.precision(14);
    for (int sweep = 0; sweep < Chain::kSweeps; ++sweep)
      std::cout << "energy " << (energy = chain.sweep().item()) << '\n';
    std::cout << "exact  " << Chain::exactEnergy(sites) << '\n';
    return std::abs(energy - Chain::exactEnergy(sites)) < 1e-8;
  });
}
