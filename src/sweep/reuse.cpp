#include "sweep/reuse.hpp"

#include <algorithm>
#include <map>

#include "sweep/earlier_result.hpp"
#include "sweep/member_record.hpp"
#include "sweep/progress.hpp"

namespace gaussgap {
namespace {

/// A member keeps the title and the paths of its new case, which decide nothing.
void give_new_case(Record& record, const Study& study, Index member, TargetCache& targets) {
  const Experiment experiment(study.member(member), Communicator::self(), nullptr, targets);
  record.attributes[""]["case"] = toml_document(experiment.document().root);
}

void explain_no_match(const std::filesystem::path& result, const Study& study,
                      const Identity& identity) {
  const Identity earlier = read_result_header(result).identity;
  const std::string why =
      earlier.defaults_version == 1
          ? "it was begun by an earlier gaussgap, whose numbers have since been corrected.\n"
          : "none of its complete members has the case of one here and this version's numbers.\n" +
                differences(earlier, identity, study.whole().root);
  fmt::print(stderr, "Nothing of {} is reused: {}", result.string(), why);
}

}  // namespace

Reuse::Reuse(std::vector<std::filesystem::path> results, const Study& study, const Survey& found,
             const Survey* repaired, const IoRanks& ranks)
    : results_(std::move(results)), study_(study), ranks_(ranks) {
  ranks.all().on_root([&] {
    struct Wanted {
      Index member;
      bool repairs;
      bool met = false;
    };
    std::multimap<MemberHash, Wanted> wanted;
    for (Index member = 0; member < study.size(); ++member) {
      wanted.emplace(found.hashes[member], Wanted{member, false});
      if (repaired != nullptr) wanted.emplace(repaired->hashes[member], Wanted{member, true});
    }
    for (Index result = 0; result < std::ssize(results_); ++result) {
      const std::vector<MemberHash> held =
          EarlierResult(results_[result], study.keeps_members()).hashes();
      bool matches = false;
      for (Index from = 0; from < std::ssize(held); ++from) {
        const auto [first, last] = wanted.equal_range(held[from]);
        matches = matches || first != last;
        // Those of one hash are met together.
        for (auto match = first; match != last && !std::exchange(match->second.met, true);
             ++match) {
          copies_.push_back(
              {result, from, match->second.member, held[from], match->second.repairs});
        }
      }
      if (!matches) explain_no_match(results_[result], study, found.identity);
    }
  });
}

bool Reuse::copy_some(std::span<const Copy> copies, Journal& journal, const Workplace& work,
                      const Timing& timing) const {
  Spool spool(study_.keeps_members() ? work.directory : "", Communicator::self());
  TargetCache targets;
  Progress progress(ranks_.all().is_root());
  std::optional<EarlierResult> source;
  for (std::size_t k = 0; k < copies.size(); ++k) {
    // A job that is always short of time still gets somewhere.
    if (k > 0 && timing.is_up()) return false;
    const Copy& copy = copies[k];
    const std::filesystem::path& path = results_[copy.result];
    if (k == 0 || copy.result != copies[k - 1].result) source.emplace(path, study_.keeps_members());
    FinishedMember member{.index = copy.to, .stamp = work.stamp};
    try {
      member.record = source->member(copy.from, spool);
      // The file may have been replaced since its hashes were read.
      const std::string* own = text_of(member.record, hash_name);
      if (own == nullptr || *own != copy.hash.text()) throw StorageError("its case has changed");
    } catch (const StorageError& error) {
      fmt::print(stderr, "Member {} of {} cannot be copied ({}), so it is computed again.\n",
                 copy.from, path.string(), error.what());
      continue;
    }
    member.record.attributes[""][reused_name] = path.string();
    if (copy.repairs) member.record.attributes[""][overrides_name] = work.repair.overrides;
    if (study_.keeps_members()) {
      give_new_case(member.record, copy.repairs ? *work.repair.study : study_, copy.to, targets);
    } else {
      keep_only_stacked(member.record);
    }
    spool.sync();
    journal.append(member);
    progress.update(static_cast<double>(k + 1) / static_cast<double>(copies.size()),
                    [] { return "of the members to reuse"; });
  }
  return true;
}

bool Reuse::copy(const std::vector<Index>& pending, const Workplace& work,
                 const Timing& timing) const {
  bool finished = true;
  ranks_.run([&](const Communicator& ranks) {
    std::vector<Copy> copies = copies_;
    std::erase_if(copies, [&](const Copy& copy) {
      return !std::ranges::binary_search(pending, copy.to) ||
             copy.repairs != std::ranges::binary_search(work.repair.members, copy.to);
    });
    if (ranks.is_root()) {
      fmt::print(stderr, "Reusing {} of {} members.\n", copies.size(), pending.size());
    }
    ranks.broadcast_resizing(copies);
    Journal journal(work.directory, ranks);
    ranks.agree([&] {
      const Range mine = ranks.share(std::ssize(copies));
      finished =
          copy_some(std::span(copies).subspan(mine.begin, mine.size()), journal, work, timing);
      journal.sync();
    });
  });
  return !ranks_.all().any(!finished);
}

}  // namespace gaussgap
