// The members of ReplacementFile that need <filesystem>, which a file that uses weft::compiled need not parse.
#include <atomic>
#include <filesystem>

namespace weft::detail {

WEFT_LIBRARY void ReplacementFile::openTemporary() {
  std::error_code error;
  const auto old = std::filesystem::status(target_, error);
  replaces_ = std::filesystem::exists(old);
  if (replaces_ && !std::filesystem::is_regular_file(old)) refuse("it is not a regular file");
  check(!replaces_ || ::access(target_.c_str(), kMayWrite) == 0);
  static std::atomic<unsigned> made = 0;
  do {
    temporary_ =
        (std::filesystem::path(target_).parent_path() / join({".weft-", ::getpid(), "-", made++, ".tmp"})).string();
    descriptor = ::open(temporary_.c_str(), O_RDWR | O_CREAT | O_EXCL | kOpenFlags, replaces_ ? 0600 : 0666);
  } while (descriptor < 0 && errno == EEXIST);
  check(descriptor >= 0);
}

WEFT_LIBRARY void ReplacementFile::renameToTarget() {
  std::error_code error;
  std::filesystem::rename(temporary_, target_, error);
  if (error) refuse(error.message().c_str());
  temporary_.clear();
}

WEFT_LIBRARY std::string ReplacementFile::followLinks(const std::string& given) const {
  constexpr int kMostLinks = 40;
  std::filesystem::path path = given;
  std::error_code error;
  for (int links = 0; std::filesystem::is_symlink(path, error); ++links) {
    if (links == kMostLinks) refuse("it has too many levels of symbolic links");
    path = path.parent_path() / std::filesystem::read_symlink(path, error);
  }
  return path.string();
}

}  // namespace weft::detail
