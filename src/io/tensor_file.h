// A file of named tensors. Opening it reads and checks only the list of its contents.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "../dynamic/interop.h"
#include "../ops/transfer.h"

namespace weft {

struct TensorInfo {
  std::string name;
  std::string type;  ///< NumPy's name, such as "float32", or what the file calls a type that weft lacks
  std::vector<Index> extents;
};

namespace detail {

struct SavedTensor;

inline namespace WEFT_ABI {

template <Node N>
void withRowsOnHost(const N& node, FunctionRef<const void*> use) {
  if constexpr (DenseOnHost<N> && (N::kLayout == RowMajor || N::kRank < 2)) {
    use(node.data());
  } else {
    const auto device = homeDevice(node);
    auto rows = tensorOn<typename N::Scalar, RowMajor>(device, node.shape().extents);
    rows.device(device) = wrap(node);
    if constexpr (N::kOnGpu) {
      use(rows.toHost().data());
    } else {
      use(rows.data());
    }
  }
}

}  // namespace WEFT_ABI

/// What each format implements.
class TensorArchive {
 public:
  TensorArchive() = default;
  TensorArchive(const TensorArchive&) = delete;
  virtual ~TensorArchive() = default;

  /// The input is at an entry's first element.
  virtual void withEntry(std::size_t entry, FunctionRef<Input&, const NpyHeader&> read) = 0;
  virtual const File& file() const = 0;

  void add(TensorInfo info) {
    if (!numbers.emplace(info.name, entries.size()).second)
      file().refuse("it has two tensors called '", info.name.c_str(), "'");
    entries.push_back(std::move(info));
  }

  std::vector<TensorInfo> entries;
  std::map<std::string, std::size_t> numbers;
  std::mutex reading;
};

}  // namespace detail

/// Its copies share the open file, and any thread may read from it.
class TensorFile {
 public:
  explicit TensorFile(std::shared_ptr<detail::TensorArchive> archive) : archive_(std::move(archive)) {}

  const std::vector<TensorInfo>& entries() const { return archive_->entries; }
  bool contains(const std::string& name) const { return archive_->numbers.contains(name); }

  /// Reads a tensor of this type and rank, which may be `Dynamic`.
  template <detail::Number T, int Rank, int Layout = ColMajor>
  WEFT_INLINE auto get(const std::string& name, const LoadOptions& options = {}) const {
    const auto found = archive_->numbers.find(name);
    const detail::File& file = archive_->file();
    if (found == archive_->numbers.end())
      detail::fail<Error>(file.operation(), ": ", file.path().c_str(), ": it has no tensor called '", name.c_str(),
                          "'");
    std::optional<decltype(detail::readTensor<T, Rank, Layout>(std::declval<detail::Input&>(), {}, options))> tensor;
    const std::scoped_lock lock(archive_->reading);
    archive_->withEntry(found->second, [&](detail::Input& input, const detail::NpyHeader& header) {
      tensor.emplace(detail::readTensor<T, Rank, Layout>(input, header, options));
    });
    return std::move(*tensor);
  }

  /// The same, into a device's memory.
  template <detail::Number T, int Rank, int Layout = ColMajor, AnyDevice Device>
  WEFT_INLINE auto get([[maybe_unused]] const Device& device, const std::string& name,
                       const LoadOptions& options = {}) const {
    if constexpr (detail::BackendOf<Device>::type::kIsGpu) {
      return weft::toDevice(device, get<T, Rank, Layout>(name, options));
    } else {
      return get<T, Rank, Layout>(name, options);
    }
  }

 private:
  std::shared_ptr<detail::TensorArchive> archive_;
};

/// A tensor or an expression to save. Like an expression, it refers to named tensors and keeps temporary ones.
class NamedTensor {
 public:
  template <TensorLike X>
  WEFT_INLINE NamedTensor(std::string givenName, X&& x)
      : NamedTensor(std::move(givenName), detail::NumberFormat::of<ScalarOf<X>>()) {
    const auto node = detail::nodeOf(std::forward<X>(x));
    const auto extents = node.shape().extents;
    header_.extents.assign(extents.begin(), extents.end());
    withElements_ = [node](detail::FunctionRef<const void*> use) { detail::withRowsOnHost(node, use); };
  }

  template <DynamicLike X>
  WEFT_INLINE NamedTensor(std::string givenName, const X& x)
      : NamedTensor(std::move(givenName), detail::transposed(x).flat()) {
    header_.extents.assign(x.dimensions().begin(), x.dimensions().end());
  }

 private:
  friend struct detail::SavedTensor;

  NamedTensor(std::string name, detail::NumberFormat format) : name_(std::move(name)), header_{format, false, {}} {}

  std::string name_;
  detail::NpyHeader header_;
  std::function<void(detail::FunctionRef<const void*>)> withElements_;
};

namespace detail {

/// What a format's writer sees of a NamedTensor.
struct SavedTensor {
  explicit SavedTensor(const NamedTensor& tensor)
      : name(tensor.name_), header(tensor.header_), withElements(tensor.withElements_) {}

  std::size_t bytes() const { return bytesFor(product(header.extents), header.format.bytes); }

  const std::string& name;
  const NpyHeader& header;
  /// Computes them, on the host and with the last axis fastest.
  const std::function<void(FunctionRef<const void*>)>& withElements;
};

inline void checkNames(const char* operation, const std::vector<NamedTensor>& tensors) {
  std::set<std::string> names;
  for (const NamedTensor& tensor : tensors) {
    const std::string& name = SavedTensor(tensor).name;
    if (name.find('\0') != std::string::npos)
      fail<Error>(operation, ": the name '", name.c_str(), "...' has a null character");
    if (!names.insert(name).second) fail<Error>(operation, ": two tensors are called '", name.c_str(), "'");
  }
}

}  // namespace detail
}  // namespace weft
