#include "output/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <random>
#include <tuple>

#include "base/errors.hpp"

namespace gaussgap {
namespace {

/// Whether the last call failed only because the file system has no such operation.
bool was_unsupported() { return errno == EOPNOTSUPP || errno == ENOSYS || errno == EINVAL; }

std::filesystem::path directory_of(const std::filesystem::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

}  // namespace

File::File(std::filesystem::path path, int flags)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  check(descriptor_ >= 0, "open");
}

File::~File() { ::close(descriptor_); }

void File::check(bool succeeded, const char* action) const {
  if (succeeded) return;
  throw StorageError("cannot {} {}: {}", action, path_.string(), std::strerror(errno));
}

Index File::size() const {
  struct stat status {};
  check(::fstat(descriptor_, &status) == 0, "read");
  return status.st_size;
}

bool File::read_at(Index offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::pread(descriptor_, bytes.data(), bytes.size(), offset);
    check(count >= 0, "read");
    if (count == 0) return false;
    bytes = bytes.subspan(count);
    offset += count;
  }
  return true;
}

void File::write_at(Index offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    check(count >= 0, "write");
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void File::append(std::span<const std::byte> head, std::span<const std::byte> body) const {
  while (!head.empty() || !body.empty()) {
    const std::array parts{iovec{const_cast<std::byte*>(head.data()), head.size()},
                           iovec{const_cast<std::byte*>(body.data()), body.size()}};
    const ssize_t count = ::writev(descriptor_, parts.data(), parts.size());
    check(count >= 0, "write");
    const std::size_t of_head = std::min<std::size_t>(count, head.size());
    head = head.subspan(of_head);
    body = body.subspan(count - of_head);
  }
}

void File::reserve(Index more_bytes) const {
  // Not posix_fallocate, which makes up for a missing operation by writing to every block.
  check(::fallocate(descriptor_, 0, size(), more_bytes) == 0 || was_unsupported(), "write");
}

void File::sync() const { check(::fsync(descriptor_) == 0 || was_unsupported(), "write"); }

bool File::try_lock() const {
  struct flock whole {
    .l_type = F_WRLCK
  };
  return ::fcntl(descriptor_, F_SETLK, &whole) == 0;
}

bool File::locked_by_another() const {
  struct flock whole {
    .l_type = F_RDLCK
  };
  return ::fcntl(descriptor_, F_GETLK, &whole) == 0 && whole.l_type == F_WRLCK;
}

void refresh_name(const std::filesystem::path& path) {
  const std::filesystem::path directory = directory_of(path);
  // NFS forgets that a name was absent once it opens the directory and finds it changed.
  const int opened = ::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (opened >= 0) ::close(opened);
  // Linux looks up afresh a name that is about to be made. No directory can be linked, so this
  // call always fails, and does nothing else. Without the dot it might name a symbolic link.
  std::ignore = ::link((directory / ".").c_str(), path.c_str());
}

std::vector<std::filesystem::path> named_like(const std::filesystem::path& directory,
                                              std::string_view prefix) {
  std::vector<std::filesystem::path> paths;
  std::error_code failure;
  for (std::filesystem::directory_iterator entry(directory, failure);
       !failure && entry != end(entry); entry.increment(failure)) {
    if (entry->path().filename().string().starts_with(prefix)) paths.push_back(entry->path());
  }
  if (failure && failure != std::errc::no_such_file_or_directory &&
      failure != std::errc::not_a_directory) {
    throw StorageError("cannot read {}: {}", directory.string(), failure.message());
  }
  std::ranges::sort(paths);
  return paths;
}

void make_directory(const std::filesystem::path& directory) {
  refresh_name(directory);
  std::error_code failure;
  std::filesystem::create_directories(directory, failure);
  if (failure) throw StorageError("cannot make {}: {}", directory.string(), failure.message());
}

void sync_directory(const std::filesystem::path& directory) {
  File(directory, O_RDONLY | O_DIRECTORY).sync();
}

void commit_file(const std::filesystem::path& finished, const std::filesystem::path& path) {
  File(finished, O_RDONLY).sync();
  if (std::rename(finished.c_str(), path.c_str()) != 0) {
    throw StorageError("cannot write {}: {}", path.string(), std::strerror(errno));
  }
  sync_directory(directory_of(path));
}

bool commit_new_file(const std::filesystem::path& finished, const std::filesystem::path& path) {
  File(finished, O_RDONLY).sync();
  if (::renameat2(AT_FDCWD, finished.c_str(), AT_FDCWD, path.c_str(), RENAME_NOREPLACE) == 0) {
    sync_directory(directory_of(path));
    return true;
  }
  // Network file systems lack that, but all of them let only one process create a file.
  const int claim =
      was_unsupported() ? ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;
  if (claim < 0 && errno == EEXIST) return false;
  if (claim < 0) throw StorageError("cannot write {}: {}", path.string(), std::strerror(errno));
  ::close(claim);
  commit_file(finished, path);
  return true;
}

bool is_committed(const std::filesystem::path& path) {
  refresh_name(path);
  struct stat status {};
  if (::stat(path.c_str(), &status) == 0) return status.st_size > 0 || !S_ISREG(status.st_mode);
  if (errno == ENOENT || errno == ENOTDIR) return false;
  throw StorageError("cannot read {}: {}", path.string(), std::strerror(errno));
}

std::filesystem::path follow_links(const std::filesystem::path& path) {
  constexpr int most_links = 40;  // as in Linux
  std::filesystem::path end = path;
  for (int links = 0; links <= most_links; ++links) {
    std::error_code no_link;
    const std::filesystem::path target = std::filesystem::read_symlink(end, no_link);
    if (no_link) return end;
    end = end.parent_path() / target;
  }
  throw InputError("{} leads into a loop of symbolic links", path.string());
}

void require_apart(const std::filesystem::path& output, const std::filesystem::path& input) {
  std::error_code absent;
  if (std::filesystem::equivalent(output, input, absent)) {
    throw InputError("{} is an input of this command; choose another file with -o",
                     output.string());
  }
}

Index unique_number() {
  std::random_device source;
  return std::uniform_int_distribution<Index>(0, (Index{1} << 52) - 1)(source);
}

std::string unique_stamp() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return fmt::format("{:016x}-{:013x}", now.count(), unique_number());
}

Draft::Draft(const std::filesystem::path& stem, const Communicator& ranks)
    : path_(fmt::format("{}-{:013x}.tmp", stem.string(), ranks.broadcast(unique_number()))) {
  if (ranks.is_root()) scratch_.emplace(path_);
}

}  // namespace gaussgap
