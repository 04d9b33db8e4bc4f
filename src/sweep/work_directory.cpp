#include "sweep/work_directory.hpp"

#include <chrono>
#include <thread>

#include "base/errors.hpp"
#include "output/log.hpp"
#include "output/tape.hpp"
#include "output/work_files.hpp"

namespace gaussgap {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view identity_name = "case.log";
constexpr std::string_view rewording_prefix = "case_";

std::optional<Identity> identity_in(const fs::path& path) {
  std::optional<Identity> identity;
  scan_log(path, [&](Frame frame) {
    Tape tape(std::move(frame.values), frame.format);
    identity.emplace().persist(tape);
  });
  return identity;
}

/// Returns false if there is such a file.
bool store_identity(const fs::path& path, Identity identity) {
  const Draft draft(path.parent_path() / "case", Communicator::self());
  Tape tape;
  identity.persist(tape);
  {
    LogWriter log(draft.path());
    // Twice, since all the work depends on it.
    log.append(tape.contents());
    log.append(tape.contents());
    log.sync();
  }
  return commit_new_file(draft.path(), path);
}

}  // namespace

fs::path work_directory_of(const fs::path& result) { return result.string() + ".work"; }

std::optional<Identity> stored_identity(const fs::path& directory) {
  const fs::path path = directory / identity_name;
  refresh_name(directory);
  if (!is_committed(path)) return std::nullopt;
  std::optional<Identity> identity = identity_in(path);
  if (!identity) {
    throw InputError(
        "{} is damaged, so the work beside it is of an unknown case. Delete that one "
        "file to resume with this case, or start afresh with --force",
        path.string());
  }
  for (const fs::path& later : named_like(directory, rewording_prefix)) {
    const std::optional<Identity> reworded = identity_in(later);
    if (reworded && reworded->stamp == identity->stamp) identity = reworded;
  }
  return identity;
}

Identity offer_identity(const fs::path& directory, Identity identity) {
  using namespace std::chrono_literals;
  // Far longer than another shard takes to fill the empty file with which it has claimed the name.
  constexpr auto time_to_fill = 5s;
  const fs::path path = directory / identity_name;
  identity.stamp = stamp_for(identity);
  for (auto waited = 0ms;; waited += 50ms) {
    if (auto stored = stored_identity(directory)) return *stored;
    if (waited == time_to_fill) fs::remove(path);
    if (store_identity(path, identity)) return identity;
    std::this_thread::sleep_for(50ms);
  }
}

void reword_identity(const fs::path& directory, const Identity& identity) {
  store_identity(directory / fmt::format("{}{}.log", rewording_prefix, unique_stamp()), identity);
}

bool holds_progress(const fs::path& directory) {
  return !named_like(directory, journal_prefix).empty() ||
         !named_like(directory, checkpoint_prefix).empty();
}

double bytes_held(const fs::path& directory) {
  double bytes = 0;
  for (const std::string_view prefix : {journal_prefix, field_log_prefix}) {
    for (const fs::path& path : named_like(directory, prefix))
      bytes += static_cast<double>(fs::file_size(path));
  }
  return bytes;
}

void discard_drafts(const fs::path& directory) {
  for (const fs::path& path : named_like(directory, draft_prefix)) fs::remove(path);
}

void discard_work(const fs::path& directory) {
  using namespace std::string_view_literals;
  // The identity goes last, so that a kill leaves no work without it.
  // Format 1 kept its locks in `lock` and `shard-*`.
  for (const std::string_view prefix :
       {journal_prefix, checkpoint_prefix, field_log_prefix, draft_prefix, damage_prefix,
        retry_prefix, "lock"sv, "shard-"sv, rewording_prefix, "case"sv}) {
    for (const fs::path& path : named_like(directory, prefix)) fs::remove_all(path);
  }
}

}  // namespace gaussgap
