// Continues a sequence of token ids with GPT-2, taking the most likely token each time.
//
// usage: gpt2 MODEL.safetensors [--heads N] COUNT TOKEN...
#include <weft/IO>

#include "device.h"

namespace {

using weft::Index;
template <int Rank, class T = float>
using Array = weft::TensorOn<Device, T, Rank, weft::RowMajor>;

class Weights {
 public:
  Weights(const Device& device, const std::string& path)
      : device_(device),
        file_(weft::loadSafetensors(path)),
        prefix_(file_.contains("wte.weight") ? "" : "transformer.") {}

  bool has(const std::string& name) const { return file_.contains(prefix_ + name); }

  template <int Rank>
  Array<Rank> get(const std::string& name) const {
    return file_.get<float, Rank, weft::RowMajor>(device_, prefix_ + name, {.convert = true});
  }

 private:
  const Device& device_;
  weft::TensorFile file_;
  std::string prefix_;
};

template <int Rank>
struct Affine {
  Affine(const Weights& from, const std::string& name)
      : weight(from.get<Rank>(name + ".weight")), bias(from.get<1>(name + ".bias")) {}

  Array<Rank> weight;
  Array<1> bias;
};

auto linear(const Array<1>& x, const Affine<2>& by) { return weft::einsum<"i,io->o">(x, by.weight) + by.bias; }
auto norm(const Array<1>& x, const Affine<1>& by) { return weft::layerNorm(x, by.weight, by.bias); }

struct Block {
  Affine<1> beforeAttention;
  Affine<2> qkv;
  Affine<2> projection;
  Affine<1> beforeMlp;
  Affine<2> up;
  Affine<2> down;
  Array<3> keys;  ///< of all earlier tokens, as (head, position, feature)
  Array<3> values;
};

class Gpt2 {
 public:
  /// The file does not say how many heads there are. With 0, each has the usual 64 features.
  Gpt2(const Device& device, const Weights& weights, Index heads, Index length)
      : device_(device),
        tokens_(weights.get<2>("wte.weight")),
        positions_(weights.get<2>("wpe.weight")),
        last_(weights, "ln_f"),
        position_(weft::zeros<Index, weft::RowMajor>(device, {1})) {
    const Index width = tokens_.dimension(1);
    if (heads == 0) heads = width / 64;
    if (heads < 1 || width % heads != 0) throw std::invalid_argument("the heads do not divide the model's width");
    if (length > positions_.dimension(0))
      throw std::invalid_argument("the model takes at most " + std::to_string(positions_.dimension(0)) + " tokens");
    const auto cache = [&] { return weft::zeros<float, weft::RowMajor>(device, {heads, length, width / heads}); };
    for (std::string h = "h.0."; weights.has(h + "ln_1.weight"); h = "h." + std::to_string(blocks_.size()) + ".") {
      blocks_.push_back({{weights, h + "ln_1"},
                         {weights, h + "attn.c_attn"},
                         {weights, h + "attn.c_proj"},
                         {weights, h + "ln_2"},
                         {weights, h + "mlp.c_fc"},
                         {weights, h + "mlp.c_proj"},
                         cache(),
                         cache()});
    }
  }

  /// Reads the token at the current position. Unless the next one is given, writes the most likely one after it.
  void step(Array<1, Index>& text, Index given) {
    const auto now = position_.chip(0, 0);
    Array<1> x =
        run((weft::gather(tokens_, weft::gather(text, position_)) + weft::gather(positions_, position_)).chip(0, 0));
    for (Block& block : blocks_) {
      const Array<1> joined = run(linear(run(norm(x, block.beforeAttention)), block.qkv));
      const auto qkv = weft::unstack(joined.reshape({3, block.keys.dimension(0), 1, -1}));
      block.keys.device(device_) = weft::scatter(block.keys, position_, qkv[1], 1);
      block.values.device(device_) = weft::scatter(block.values, position_, qkv[2], 1);
      const auto isSeen = weft::arange(text.size()) <= now;
      x.device(device_) +=
          linear(run(weft::attention(qkv[0], block.keys, block.values, isSeen).reshape({-1})), block.projection);
      x.device(device_) += linear(run(linear(run(norm(x, block.beforeMlp)), block.up).geluTanh()), block.down);
    }
    const Array<1> logits = run(weft::einsum<"vi,i->v">(tokens_, run(norm(x, last_))));
    position_.device(device_) += 1;
    text.device(device_) = weft::where(weft::arange(text.size()) == now && now >= given, logits.argmax(), text);
  }

 private:
  Array<1> run(const auto& expression) const { return weft::evaluate(device_, expression); }

  const Device& device_;
  Array<2> tokens_;
  Array<2> positions_;
  Affine<1> last_;
  std::vector<Block> blocks_;
  Array<1, Index> position_;
};

Index wholeNumber(const std::string& text) {
  if (text.empty() || text.size() > 9 || text.find_first_not_of("0123456789") != std::string::npos)
    throw std::invalid_argument("'" + text + "' is no whole number");
  return std::stol(text);
}

}  // namespace

int main(int count, char** given) {
  return runOnDevice([&](const Device& device) {
    const std::vector<std::string> arguments(given, given + count);
    const Index first = count > 2 && arguments[2] == "--heads" ? 5 : 3;
    if (count <= first) throw std::invalid_argument("usage: gpt2 MODEL.safetensors [--heads N] COUNT TOKEN...");
    const Index prompt = count - first;
    const Index length = prompt + wholeNumber(arguments[first - 1]);
    Gpt2 model(device, Weights(device, arguments[1]), first == 5 ? wholeNumber(arguments[3]) : 0, length);

    auto ids = weft::zeros<Index, weft::RowMajor>(weft::DefaultDevice(), {length});
    for (Index i = 0; i < prompt; ++i) ids(i) = wholeNumber(arguments[first + i]);
    Array<1, Index> text = weft::toDevice(device, ids);
    // The position lives on the device, so one recording serves every step.
    const weft::Recording step = weft::record(device, [&] { model.step(text, prompt); });
    for (Index position = 1; position < length; ++position) step.run();

    ids = weft::toHost(device, text);
    for (Index i = 0; i < length; ++i) std::cout << ids(i) << (i + 1 < length ? ' ' : '\n');
    return true;
  });
}
