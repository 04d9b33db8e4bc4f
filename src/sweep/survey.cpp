#include "sweep/survey.hpp"

#include <algorithm>
#include <array>
#include <sstream>

#include "parallel/memory.hpp"
#include "parallel/petsc_log.hpp"

namespace gaussgap {
namespace {

/// Groups, scales and attributes, as measured on small members.
constexpr double member_overhead_bytes = 12e3;
/// Some thirty columns.
constexpr double summary_row_bytes = 300;
/// The top group, the heaps and the summary's columns.
constexpr double file_overhead_bytes = 30e3;
constexpr std::array memory_parts{&MemoryNeed::on_each_rank, &MemoryNeed::divided,
                                  &MemoryNeed::on_first_rank};

std::unique_ptr<Experiment> checked_member(const Study& study, Index index, TargetCache& targets) {
  try {
    return std::make_unique<Experiment>(study.member(index), Communicator::self(), nullptr,
                                        targets);
  } catch (const InputError& error) {
    if (!study.is_sweep()) throw;
    throw InputError("{}\n  in {}", error.what(), study.describe(index));
  }
}

double output_bytes_of(const Experiment& member, const Study& study) {
  const Footprint footprint = member.footprint();
  const double in_series = study.is_sweep() ? footprint.output_bytes - footprint.field_bytes : 0;
  return in_series + (study.keeps_members() ? footprint.output_bytes + member_overhead_bytes
                                            : summary_row_bytes);
}

/// Collective. Each rank has those of its share, and the first gets all.
std::vector<MemberHash> gather_hashes(const std::vector<MemberHash>& mine, Index members,
                                      const Communicator& ranks) {
  constexpr int bytes_each = sizeof(MemberHash);
  std::vector<int> counts;
  std::vector<int> offsets;
  for (int rank = 0; rank < ranks.size(); ++rank) {
    counts.push_back(message_count(ranks.share(members, rank).size() * bytes_each));
    offsets.push_back(message_count(ranks.share(members, rank).begin * bytes_each));
  }
  std::vector<MemberHash> all(ranks.is_root() ? members : 0);
  MPI_Gatherv(mine.data(), counts[ranks.rank()], MPI_BYTE, all.data(), counts.data(),
              offsets.data(), MPI_BYTE, 0, ranks.get());
  return all;
}

/// The values that members' filled cases hold, and which of them differ between members. A sweep's
/// own case keeps only the others: `record_every`, say, follows a swept `end`.
class SharedValues {
 public:
  explicit SharedValues(Value first) : first_(std::move(first)) {
    for_each_leaf(first_, [&](const std::string& key, const Value& value) {
      keys_.push_back(key);
      texts_.push_back(inline_toml(value));
    });
    varies_.resize(keys_.size());
  }

  void compare(const Value& other) {
    std::map<std::string, std::string> texts;
    for_each_leaf(other, [&](const std::string& key, const Value& value) {
      texts[key] = inline_toml(value);
    });
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      if (texts[keys_[i]] != texts_[i]) varies_[i] = 1;
    }
  }

  /// Collective.
  void fill_into(Value& root, const Communicator& ranks) {
    ranks.max_in_place(varies_);
    std::size_t i = 0;
    for_each_leaf(first_, [&](const std::string& key, const Value& value) {
      if (varies_[i++] != 0) return;
      try {
        root.put_dotted(key, value);
      } catch (const InputError&) {
        // A swept value gives this key another form than the case has, and brings it along.
        return;
      }
    });
  }

 private:
  Value first_;
  std::vector<std::string> keys_;
  std::vector<std::string> texts_;
  std::vector<double> varies_;
};

/// Collective.
void unite_files(std::set<std::filesystem::path>& files, const Communicator& ranks) {
  // Members mostly read the same files, so a few rounds serve any number of ranks.
  std::set<std::filesystem::path> unshared = files;
  for (int next = 0;
       (next = static_cast<int>(ranks.min(unshared.empty() ? ranks.size() : ranks.rank()))) <
       ranks.size();) {
    std::string names;
    for (const auto& path : unshared) names += path.string() + '\0';
    ranks.broadcast(names, next);
    std::istringstream stream(names);
    for (std::string name; std::getline(stream, name, '\0');) {
      files.insert(name);
      unshared.erase(name);
    }
  }
}

}  // namespace

Survey survey(const Study& study, const Communicator& ranks, TargetCache& targets,
              bool with_hashes) {
  Survey found;
  std::vector<MemberHash> hashes;
  std::optional<SharedValues> shared;
  std::set<std::filesystem::path> files = study.whole().files;
  Value filled_case;
  ranks.agree([&] {
    const auto first = checked_member(study, 0, targets);
    shared.emplace(first->document().root);
    filled_case = study.is_sweep() ? study.whole().root : first->document().root;
    const LoggedEvent event(LogEvent::sweep_validate);
    const Range mine = ranks.share(study.size());
    for (Index index = mine.begin; index < mine.end; ++index) {
      const auto later = index == 0 ? nullptr : checked_member(study, index, targets);
      const Experiment& member = index == 0 ? *first : *later;
      shared->compare(member.document().root);
      files.insert(member.document().files.begin(), member.document().files.end());
      found.output_bytes += output_bytes_of(member, study);
      if (with_hashes) hashes.push_back(hash_of(member.document()));
      const MemoryNeed need = member.memory_need();
      for (const auto part : memory_parts)
        found.memory.*part = std::max(found.memory.*part, need.*part);
      if (need.total() <= found.largest_memory_bytes) continue;
      found.largest_memory_bytes = need.total();
      found.memory.cause = need.cause;
      found.largest_member = index;
    }
  });

  found.output_bytes = ranks.sum(found.output_bytes) + file_overhead_bytes;
  const double mine =
      std::exchange(found.largest_memory_bytes, ranks.max(found.largest_memory_bytes));
  found.largest_member = static_cast<Index>(
      ranks.min(mine == found.largest_memory_bytes ? found.largest_member : study.size()));
  for (const auto part : memory_parts) found.memory.*part = ranks.max(found.memory.*part);
  ranks.broadcast(found.memory.cause,
                  static_cast<int>(
                      ranks.min(mine == found.largest_memory_bytes ? ranks.rank() : ranks.size())));
  unite_files(files, ranks);
  if (with_hashes) found.hashes = gather_hashes(hashes, study.size(), ranks);
  if (study.is_sweep()) {
    shared->fill_into(filled_case, ranks);
    // Swept paths stay as they were written.
    if (!files.empty()) filled_case.put("directory", {study.whole().directory.string(), ""});
  }
  ranks.on_root([&] { found.identity = identify(filled_case, files); });
  found.files = std::move(files);
  return found;
}

int ranks_per_member_for(const Study& study, const Survey& found, const Communicator& ranks) {
  const FreeMemory free = free_memory(ranks);
  const MemoryNeed& need = found.memory;
  double needed = 0;
  double room = 0;
  for (int count = 1; count <= ranks.size(); ++count) {
    needed = count * need.on_each_rank + need.divided + need.on_first_rank;
    room = count * free.each;
    if (needed > room) continue;
    needed = need.on_each_rank + need.divided / count + need.on_first_rank;
    room = free.alone;
    if (needed <= room) return count;
  }
  throw InputError("{} needs about {} of memory where this job has {} free. {}",
                   study.is_sweep() ? study.describe(found.largest_member) : "the case",
                   bytes_in_words(needed), bytes_in_words(room), need.cause);
}

std::string bytes_in_words(double bytes) {
  for (const char* unit : {"kB", "MB", "GB"}) {
    bytes /= 1000;
    if (bytes < 999.5) return fmt::format("{:.3g} {}", bytes, unit);
  }
  return fmt::format("{:.3g} TB", bytes / 1000);
}

}  // namespace gaussgap
