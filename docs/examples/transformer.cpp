// One block of a decoder: causal attention and a feed-forward network, each after a layer norm.
// usage: transformer FOLDER, which holds the input, the weights and the output that transformer.py saved from PyTorch.
#include "device.h"

namespace {

using weft::Index;

template <int Rank>
using Array = weft::TensorOn<Device, float, Rank, weft::RowMajor>;

constexpr Index kHeads = 4;

class Block {
 public:
  Block(const Device& device, std::string folder) : device_(device), folder_(std::move(folder)) {}

  template <int Rank>
  Array<Rank> load(const std::string& name) const {
    return weft::toDevice(device_, weft::loadNpy<float, Rank, weft::RowMajor>(folder_ + "/" + name + ".npy"));
  }

  /// The axes are batch, token and feature.
  Array<3> operator()(Array<3> x) const {
    x.device(device_) += linear("self_attn.out_proj.", attend(linear("self_attn.in_proj_", norm("norm1.", x))));
    Array<3> hidden = linear("linear1.", norm("norm2.", x));
    hidden.device(device_) = 0.5F * hidden * (1 + (hidden * std::sqrt(0.5F)).erf());
    x.device(device_) += linear("linear2.", hidden);
    return x;
  }

 private:
  Array<3> norm(const std::string& name, const Array<3>& x) const {
    return weft::evaluate(device_, weft::layerNorm(x, load<1>(name + "weight"), load<1>(name + "bias"), 2));
  }

  Array<3> linear(const std::string& name, const Array<3>& x) const {
    const auto product = weft::einsum<"bti,oi->bto">(x, load<2>(name + "weight"));
    return weft::evaluate(device_, product + load<1>(name + "bias").broadcastTo(product.dimensions()));
  }

  /// The features hold the queries, the keys and the values, head by head.
  Array<3> attend(const Array<3>& packed) const {
    const Index batch = packed.dimension(0);
    const Index tokens = packed.dimension(1);
    const Index depth = packed.dimension(2) / (3 * kHeads);
    const auto part = [&](Index which) { return packed.reshape({batch, tokens, 3, kHeads, depth}).chip(which, 2); };

    Array<4> weights = weft::evaluate(device_, weft::einsum<"bqhd,bkhd->bhqk">(part(0), part(1)));
    const auto isVisible = weft::tril(weights.constant(1)) > 0;
    weights.device(device_) = weft::softmax(
        isVisible.select(weights / std::sqrt(static_cast<float>(depth)), -std::numeric_limits<float>::infinity()));
    const auto heads = weft::einsum<"bhqk,bkhd->bqhd">(weights, part(2));
    return weft::evaluate(device_, heads.reshape({batch, tokens, kHeads * depth}));
  }

  Device device_;
  std::string folder_;
};

}  // namespace

int main(int count, char** arguments) {
  return runOnDevice([&](const Device& device) {
    if (count != 2) throw std::invalid_argument("usage: transformer FOLDER");
    const Block block(device, arguments[1]);
    const float error =
        weft::toHost(device, (block(block.load<3>("input")) - block.load<3>("output")).abs().maximum())();
    std::cout << "the largest difference from PyTorch is " << error << '\n';
    return error < 2e-5F;
  });
}
