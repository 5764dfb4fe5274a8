// NumPy's .npz format: a zip archive of .npy files, which libzip reads and writes.
#pragma once

#include <zip.h>

#include "tensor_file.h"

namespace weft {

struct NpzOptions {
  bool compress = false;
};

namespace detail {

inline constexpr std::string_view kNpySuffix = ".npy";
using ZipArchive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

class ZipError {
 public:
  ZipError() { zip_error_init(&error); }
  ZipError(const ZipError&) = delete;
  ~ZipError() { zip_error_fini(&error); }

  zip_error_t error;
};

/// It takes over the source, which is null after an error.
inline ZipArchive openZip(const File& file, zip_source_t* source, int flags, ZipError& status) {
  ZipArchive archive(source != nullptr ? zip_open_from_source(source, flags, &status.error) : nullptr, &zip_discard);
  if (archive == nullptr) {
    zip_source_free(source);
    file.refuse(zip_error_strerror(&status.error));
  }
  return archive;
}

/// One file of an archive. Its size is checked against the archive's own.
class ZipMember final : public Input {
 public:
  ZipMember(const InputFile& whole, zip_t* archive, zip_uint64_t number) : Input(whole.operation(), whole.path()) {
    constexpr zip_uint64_t kBestDeflation = 1032;
    zip_stat_t status;
    if (zip_stat_index(archive, number, 0, &status) != 0) refuse(zip_strerror(archive));
    std::string name = status.name;
    if (name.ends_with(kNpySuffix)) name.resize(name.size() - kNpySuffix.size());
    setPart(name, static_cast<Index>(status.size));
    const bool isStored = status.comp_method == ZIP_CM_STORE;
    if (!isStored && status.comp_method != ZIP_CM_DEFLATE)
      refuse("its method of compression, ", status.comp_method, ", is not NumPy's");
    if (status.comp_size > static_cast<zip_uint64_t>(whole.remaining()) ||
        status.size > status.comp_size * (isStored ? 1 : kBestDeflation))
      refuse("it claims ", status.size, " bytes in ", status.comp_size, ", which the archive cannot hold");
    member_.reset(zip_fopen_index(archive, number, 0));
    if (member_ == nullptr) refuse(zip_strerror(archive));
  }

  /// Only a read at the end compares the checksum.
  void finish() {
    char beyond = 0;
    if (const zip_int64_t count = zip_fread(member_.get(), &beyond, 1); count != 0)
      refuse(count < 0 ? zip_file_strerror(member_.get()) : "it is longer than it claims");
  }

 private:
  void fetch(void* data, std::size_t bytes) override {
    const zip_int64_t count = zip_fread(member_.get(), data, bytes);
    if (count != static_cast<zip_int64_t>(bytes))
      refuse(count < 0 ? zip_file_strerror(member_.get()) : "it ended early");
  }

  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> member_{nullptr, &zip_fclose};
};

class NpzArchive final : public TensorArchive {
 public:
  explicit NpzArchive(const std::string& path) : file_("loadNpz", path) {
    ZipError status;
    archive_ = openZip(file_, zip_source_file_create(path.c_str(), 0, -1, &status.error), ZIP_RDONLY, status);
    for (zip_int64_t number = 0; number < zip_get_num_entries(archive_.get(), 0); ++number) {
      const char* name = zip_get_name(archive_.get(), number, 0);
      if (name == nullptr) file_.refuse(zip_strerror(archive_.get()));
      if (!std::string_view(name).ends_with(kNpySuffix)) continue;
      ZipMember member(file_, archive_.get(), number);
      const NpyHeader header = headerOf(member);
      add({member.part(), header.typeName(), header.extents});
      members_.push_back(number);
    }
  }

  void withEntry(std::size_t entry, FunctionRef<Input&, const NpyHeader&> read) override {
    ZipMember member(file_, archive_.get(), members_[entry]);
    read(member, headerOf(member));
    member.finish();
  }

  const File& file() const override { return file_; }

 private:
  static NpyHeader headerOf(ZipMember& member) {
    NpyHeader header = readNpyHeader(member);
    if (header.holdsNumbers() && dataBytes(member, header) != member.remaining())
      member.refuse("it is ", header.typeName().c_str(), " ", IndexSpan(header.extents), ", but has ",
                    member.remaining(), " bytes of data");
    return header;
  }

  InputFile file_;
  ZipArchive archive_{nullptr, &zip_discard};
  std::vector<zip_uint64_t> members_;
};

/// libzip calls back for the bytes of each member, and with those of the archive. No exception may pass through it.
class NpzWriter {
 public:
  NpzWriter(const std::string& path, const std::vector<NamedTensor>& tensors, bool compresses)
      : file_("saveNpz", path) {
    ZipArchive archive = openZip(file_, zip_source_function_create(&serve<NpzWriter>, this, &status_.error),
                                 ZIP_CREATE | ZIP_TRUNCATE, status_);
    members_.reserve(tensors.size());
    for (const NamedTensor& given : tensors) {
      const SavedTensor tensor(given);
      if (tensor.header.format.kind == NumberFormat::Kind::BFloat)
        file_.refuse("NumPy has no bfloat16, so '", tensor.name.c_str(), "' needs a cast");
      zip_source_t* source = zip_source_function(archive.get(), &serve<Member>, &members_.emplace_back(*this, tensor));
      const zip_int64_t number =
          zip_file_add(archive.get(), (tensor.name + kNpySuffix.data()).c_str(), source, ZIP_FL_ENC_GUESS);
      if (number < 0) zip_source_free(source);
      // NumPy's level of compression.
      if (number < 0 || zip_set_file_compression(archive.get(), number, compresses ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                                                 compresses ? 6 : 0) != 0)
        file_.refuse(zip_strerror(archive.get()));
    }
    if (tensors.empty()) {
      // libzip would write nothing, where NumPy needs the record that ends an archive.
      constexpr char kEnd[22] = {'P', 'K', 5, 6};
      file_.write(kEnd, sizeof(kEnd));
    } else if (zip_close(archive.get()) == 0) {
      static_cast<void>(archive.release());
    } else {
      if (failure_) std::rethrow_exception(failure_);
      file_.refuse(zip_strerror(archive.get()));
    }
    file_.commit();
  }

 private:
  /// It holds its elements only while it is open.
  struct Member {
    Member(NpzWriter& givenWriter, const SavedTensor& given) : writer(givenWriter), tensor(given) {}

    zip_int64_t answer(void* data, zip_uint64_t length, zip_source_cmd_t command) {
      if (command == ZIP_SOURCE_SUPPORTS) return ZIP_SOURCE_SUPPORTS_READABLE;
      if (command == ZIP_SOURCE_OPEN) {
        bytes = tensor.header.text();
        tensor.withElements(
            [this](const void* elements) { bytes.append(static_cast<const char*>(elements), tensor.bytes()); });
        position = 0;
      } else if (command == ZIP_SOURCE_READ) {
        const std::size_t count = bytes.copy(static_cast<char*>(data), length, position);
        position += count;
        return static_cast<zip_int64_t>(count);
      } else if (command == ZIP_SOURCE_CLOSE) {
        std::string().swap(bytes);
      } else if (command == ZIP_SOURCE_STAT) {
        return describe(data, tensor.header.text().size() + tensor.bytes());
      }
      return 0;
    }
    NpzWriter& owner() const { return writer; }

    NpzWriter& writer;
    SavedTensor tensor;
    std::string bytes;
    std::size_t position = 0;
  };

  static zip_int64_t describe(void* data, zip_uint64_t size) {
    auto* status = static_cast<zip_stat_t*>(data);
    zip_stat_init(status);
    status->size = size;
    status->valid = ZIP_STAT_SIZE;
    return sizeof(zip_stat_t);
  }

  template <class Source>
  static zip_int64_t serve(void* state, void* data, zip_uint64_t length, zip_source_cmd_t command) {
    auto& source = *static_cast<Source*>(state);
    NpzWriter& writer = source.owner();
    if (command == ZIP_SOURCE_ERROR) return zip_error_to_data(&writer.status_.error, data, length);
    zip_int64_t result = -1;
    if (const std::exception_ptr failure = caught([&] { result = source.answer(data, length, command); })) {
      writer.failure_ = failure;
      zip_error_set(&writer.status_.error, ZIP_ER_WRITE, 0);
    }
    return result;
  }

  /// To read, the archive is empty.
  zip_int64_t answer(void* data, zip_uint64_t length, zip_source_cmd_t command) {
    if (command == ZIP_SOURCE_SUPPORTS) return ZIP_SOURCE_SUPPORTS_WRITABLE;
    if (command == ZIP_SOURCE_STAT) return describe(data, 0);
    if (command == ZIP_SOURCE_TELL_WRITE) return file_.seek(0, SEEK_CUR);
    if (command == ZIP_SOURCE_SEEK_WRITE) {
      const auto* arguments = static_cast<const zip_source_args_seek_t*>(data);
      file_.seek(arguments->offset, arguments->whence);
    }
    if (command != ZIP_SOURCE_WRITE) return 0;
    file_.write(data, length);
    return static_cast<zip_int64_t>(length);
  }
  NpzWriter& owner() { return *this; }

  ReplacementFile file_;
  ZipError status_;
  std::exception_ptr failure_;
  std::vector<Member> members_;
};

}  // namespace detail

inline TensorFile loadNpz(const std::string& path) { return TensorFile(std::make_shared<detail::NpzArchive>(path)); }

/// A failure leaves an earlier file as it was.
inline void saveNpz(const std::string& path, const std::vector<NamedTensor>& tensors, const NpzOptions& options = {}) {
  detail::checkNames("saveNpz", tensors);
  const detail::NpzWriter writer(path, tensors, options.compress);
}

}  // namespace weft
