// The safetensors format: the length of a header, that header in JSON, and the elements of each tensor by rows.
#pragma once

#include <nlohmann/json.hpp>

#include "tensor_file.h"

namespace weft {
namespace detail {

inline const std::map<std::string, NumberFormat>& safetensorsTypes() {
  using enum NumberFormat::Kind;
  static const std::map<std::string, NumberFormat> types{
      {"BOOL", {Bool, 1}},    {"I8", {Signed, 1}},   {"I16", {Signed, 2}},   {"I32", {Signed, 4}},
      {"I64", {Signed, 8}},   {"U8", {Unsigned, 1}}, {"U16", {Unsigned, 2}}, {"U32", {Unsigned, 4}},
      {"U64", {Unsigned, 8}}, {"F16", {Float, 2}},   {"BF16", {BFloat, 2}},  {"F32", {Float, 4}},
      {"F64", {Float, 8}},    {"C64", {Complex, 8}}};
  return types;
}

class SafetensorsArchive final : public TensorArchive {
  using Json = nlohmann::json;

 public:
  static constexpr std::uint64_t kLongestHeader = 100'000'000;  // The format's own limit.
  static constexpr const char* kMetadata = "__metadata__";

  explicit SafetensorsArchive(const std::string& path) : file_("loadSafetensors", path) {
    std::uint64_t size = 0;
    for (int shift = 0; const char byte : file_.read(sizeof(size), "header's length"))
      size |= std::uint64_t{static_cast<unsigned char>(byte)} << std::exchange(shift, shift + 8);
    if (size > kLongestHeader) file_.refuse("it is no safetensors file, as its header would have ", size, " bytes");
    const Json header = parse(file_.read(static_cast<Index>(size), "header"));
    dataStart_ = static_cast<Index>(sizeof(size) + size);
    for (const auto& [name, entry] : header.items()) {
      if (name != kMetadata) addEntry(name, entry);
    }
    checkCoverage();
  }

  void withEntry(std::size_t entry, FunctionRef<Input&, const NpyHeader&> read) override {
    const TensorInfo& info = entries[entry];
    const Place& place = places_[entry];
    file_.select(info.name, dataStart_ + place.begin, place.end - place.begin);
    if (place.format.bytes == 0) file_.refuse("weft has no type for its ", info.type.c_str());
    read(file_, {place.format, false, info.extents, std::endian::native != std::endian::little});
  }

  const File& file() const override { return file_; }

 private:
  struct Place {
    Index begin;
    Index end;
    NumberFormat format;
  };

  /// A first pass keeps nothing. It finds what the parser would let pass: a name that comes twice, and nesting that
  /// takes far more memory than its text.
  Json parse(const std::string& text) const {
    constexpr int kDeepest = 8;
    std::set<std::string> names;
    const auto watch = [&](int depth, Json::parse_event_t event, const Json& part) {
      if (depth > kDeepest) file_.refuse("its header is nested too deeply");
      const bool isName = depth == 1 && event == Json::parse_event_t::key;
      if (isName && !names.insert(part.get<std::string>()).second)
        file_.refuse("it has two tensors called '", part.get<std::string>().c_str(), "'");
      return depth != 1;
    };
    if (!Json::parse(text, watch, false).is_object()) file_.refuse("its header is no JSON object");
    return Json::parse(text);
  }

  std::vector<Index> countsIn(const std::string& name, const Json& entry, const char* field) const {
    const auto isCount = [](const Json& value) {
      return value.is_number_unsigned() && value.get<std::uint64_t>() <= INT64_MAX;
    };
    if (!entry.contains(field) || !entry[field].is_array() ||
        !std::all_of(entry[field].begin(), entry[field].end(), isCount))
      file_.refuse("the ", field, " of '", name.c_str(), "' is no list of whole numbers");
    return entry[field].get<std::vector<Index>>();
  }

  void addEntry(const std::string& name, const Json& entry) {
    if (!entry.contains("dtype") || !entry["dtype"].is_string()) file_.refuse("'", name.c_str(), "' has no dtype");
    TensorInfo info{name, entry["dtype"].get<std::string>(), countsIn(name, entry, "shape")};
    const std::vector<Index> offsets = countsIn(name, entry, "data_offsets");
    if (offsets.size() != 2 || offsets[0] > offsets[1])
      file_.refuse("the data_offsets of '", name.c_str(), "' are no range");
    Place place{offsets[0], offsets[1], {}};
    if (const auto known = safetensorsTypes().find(info.type); known != safetensorsTypes().end()) {
      place.format = known->second;
      info.type = place.format.name();
      const Index bytes = dataBytes(file_, {place.format, false, info.extents});
      if (bytes != place.end - place.begin)
        file_.refuse("'", name.c_str(), "' is ", info.type.c_str(), " ", IndexSpan(info.extents), ", which takes ",
                     bytes, " bytes, but it has ", place.end - place.begin);
    }
    places_.push_back(place);
    add(std::move(info));
  }

  /// Each byte of the data belongs to one tensor.
  void checkCoverage() const {
    std::vector<Place> sorted = places_;
    std::ranges::sort(sorted, {}, [](const Place& place) { return std::pair(place.begin, place.end); });
    Index reached = 0;
    for (const Place& place : sorted) {
      if (place.begin != reached) file_.refuse("its tensors overlap or leave a gap, at byte ", reached, " of the data");
      reached = place.end;
    }
    file_.expect(reached, "data");
    if (reached != file_.remaining())
      file_.refuse("it has ", file_.remaining() - reached, " bytes after its last tensor");
  }

  InputFile file_;
  Index dataStart_ = 0;
  std::vector<Place> places_;
};

}  // namespace detail

inline TensorFile loadSafetensors(const std::string& path) {
  return TensorFile(std::make_shared<detail::SafetensorsArchive>(path));
}

/// A failure leaves an earlier file as it was.
inline void saveSafetensors(const std::string& path, const std::vector<NamedTensor>& tensors) {
  constexpr const char* kName = "saveSafetensors";
  constexpr std::size_t kAlignment = 8;
  static_assert(std::endian::native == std::endian::little,
                "weft: safetensors are saved only on little-endian machines");
  detail::checkNames(kName, tensors);
  // The widest types come first, so that every tensor is aligned for a reader that maps the file.
  std::multimap<int, detail::SavedTensor, std::greater<>> ordered;
  for (const NamedTensor& tensor : tensors) ordered.emplace(detail::SavedTensor(tensor).header.format.bytes, tensor);

  auto header = nlohmann::json::object();
  std::size_t offset = 0;
  for (const auto& [width, tensor] : ordered) {
    const auto& types = detail::safetensorsTypes();
    const auto type = std::ranges::find(types, tensor.header.format, [](const auto& known) { return known.second; });
    if (type == types.end())
      detail::fail<Error>(kName, ": the format has no type for '", tensor.name.c_str(), "', which is ",
                          tensor.header.format.name().c_str());
    if (tensor.name == detail::SafetensorsArchive::kMetadata)
      detail::fail<Error>(kName, ": the format reserves the name '", tensor.name.c_str(), "'");
    header[tensor.name] = {
        {"dtype", type->first}, {"shape", tensor.header.extents}, {"data_offsets", {offset, offset + tensor.bytes()}}};
    offset += tensor.bytes();
  }
  std::string text = header.dump(-1, ' ', false, nlohmann::json::error_handler_t::ignore);
  if (text != header.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace))
    detail::fail<Error>(kName, ": a name is not UTF-8");
  text.resize(detail::roundUp(text.size(), kAlignment), ' ');
  const std::uint64_t size = text.size();
  if (size > detail::SafetensorsArchive::kLongestHeader)
    detail::fail<Error>(kName, ": a header of ", size, " bytes is too long for the format");

  detail::ReplacementFile file(kName, path);
  file.write(&size, sizeof(size));
  file.write(text.data(), text.size());
  for (const auto& entry : ordered)
    entry.second.withElements([&](const void* data) { file.write(data, entry.second.bytes()); });
  file.commit();
}

}  // namespace weft
