#include "sweep/stacked_members.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <sstream>

#include "output/record_writer.hpp"
#include "output/tape.hpp"
#include "parallel/petsc_log.hpp"
#include "sweep/member_hash.hpp"
#include "sweep/member_record.hpp"
#include "sweep/summary.hpp"

namespace gaussgap {
namespace {

/// Times that were reached as different multiples may differ by this share.
constexpr double scale_rounding = 1e-13;

void keep_name_set(Tape& tape, std::set<std::string>& names) {
  Names list(names.begin(), names.end());
  keep_item(tape, list);
  names.insert(list.begin(), list.end());
}

/// What the members have between them: their columns, their series, and the axes that they share.
class StackLayout {
 public:
  void add(const Record& member) {
    for (const auto& named : summary_numbers(member)) columns_.insert(named.first);
    std::set<std::string_view> seen;
    for (const auto& [path, dataset] : member.datasets) {
      if (!is_stackable(path, dataset)) continue;
      add_series(path, dataset, member);
      for (std::size_t k = 0; k < dataset.axes.size(); ++k) {
        const std::string& axis = dataset.axes[k];
        if (!seen.insert(axis).second) continue;
        const auto own = member.datasets.find(axis);
        const bool counts = own == member.datasets.end() || own->second.numbers.empty();
        add_scale(axis, counts ? counting_scale(axis, dataset.shape[k]) : own->second, k == 0);
      }
    }
    if (const std::string* lost = text_of(member, left_out_name)) {
      std::istringstream paths(*lost);
      for (std::string path; std::getline(paths, path);) left_out_.insert(path);
    }
  }

  /// Collective. Makes it that of all ranks' members.
  void unite(const Communicator& ranks) {
    Tape mine;
    persist(mine);
    Tape all(ranks.concatenate(mine.contents()));
    *this = {};
    while (!all.exhausted()) {
      StackLayout other;
      other.persist(all);
      columns_.merge(other.columns_);
      left_out_.merge(other.left_out_);
      unshared_axes_.merge(other.unshared_axes_);
      for (const auto& [path, dataset] : other.series_.datasets) {
        add_series(path, dataset, other.series_);
      }
      for (const auto& [axis, scale] : other.scales_.datasets) add_scale(axis, scale, scale.series);
    }
  }

  const std::set<std::string>& columns() const { return columns_; }

  void lay_out_series(Index members, RowStack& stack, Record& top) const {
    std::set<std::string> left_out = left_out_;
    for (const auto& [path, series] : series_.datasets) {
      const auto is_unshared = [&](const auto& axis) { return unshared_axes_.contains(axis); };
      if (std::ranges::any_of(series.axes, is_unshared)) left_out.insert(path);
      if (left_out.contains(path)) continue;
      Dataset& stacked = stack.datasets[series_group + path];
      stacked = {{series_group + stacked_axis}, {members}};
      for (const std::string& axis : series.axes) {
        Dataset& scale = top.datasets[series_group + axis] = scales_.datasets.at(axis);
        scale.axes = {series_group + axis};
        stacked.axes.push_back(series_group + axis);
        stacked.shape.push_back(scale.shape[0]);
      }
      const auto grounds = series_.attributes.find(path);
      if (grounds != series_.attributes.end())
        top.attributes[series_group + path] = grounds->second;
    }
    top.attributes[series_group][left_out_name] = fmt::to_string(fmt::join(left_out, "\n"));
  }

 private:
  void add_series(const std::string& path, const Dataset& dataset, const Record& holder) {
    const auto [known, is_new] = series_.datasets.try_emplace(path);
    if (is_new) known->second.axes = dataset.axes;
    if (known->second.axes != dataset.axes) left_out_.insert(path);
    // What a bound rests on must stay with it.
    for (const char* name : {"constants", "integrals"}) {
      const std::string* own = text_of(holder, name, path);
      if (own == nullptr) continue;
      Attribute& shared = series_.attributes[path].try_emplace(name, *own).first->second;
      if (std::get<std::string>(shared) != *own) shared = "mixed";
    }
  }

  /// A member may stop early, so a clock need only be a beginning of the longest.
  void add_scale(const std::string& axis, const Dataset& scale, bool is_clock) {
    const auto [known, is_new] = scales_.datasets.try_emplace(axis);
    std::vector<double>& longest = known->second.numbers;
    const std::size_t common = std::min(longest.size(), scale.numbers.size());
    bool shared = is_new || is_clock || longest.size() == scale.numbers.size();
    for (std::size_t k = 0; k < common; ++k) {
      // A failure may have left NaN at a clock's end.
      if (std::isnan(longest[k])) longest[k] = scale.numbers[k];
      if (std::abs(longest[k] - scale.numbers[k]) > scale_rounding * std::abs(longest[k])) {
        shared = false;
      }
    }
    if (!shared) unshared_axes_.insert(axis);
    if (scale.numbers.size() <= common) return;
    longest.insert(longest.end(), scale.numbers.begin() + std::ssize(longest), scale.numbers.end());
    known->second.shape = {std::ssize(longest)};
    known->second.whole_numbers = scale.whole_numbers;
    known->second.series = is_clock;
  }

  void persist(Tape& tape) {
    for (auto* names : {&columns_, &left_out_, &unshared_axes_}) keep_name_set(tape, *names);
    series_.persist(tape);
    scales_.persist(tape);
  }

  std::set<std::string> columns_;
  std::set<std::string> left_out_;
  std::set<std::string> unshared_axes_;
  Record series_;  ///< their axes and attributes
  Record scales_;
};

void fill_row(const Record& member, Index row, Index rows, RowStack::Datasets& block) {
  const auto put = [&](const std::string& path, std::span<const double> values) {
    const auto found = block.find(path);
    if (found == block.end()) return;
    std::vector<double>& numbers = found->second.numbers;
    std::ranges::copy(values, numbers.begin() + row * (std::ssize(numbers) / rows));
  };
  for (const auto& [name, value] : summary_numbers(member)) put("/summary/" + name, {&value, 1});
  if (text_of(member, reused_name) != nullptr) put("/summary/reused", std::array{1.0});
  if (const std::string* text = text_of(member, hash_name)) {
    const auto [first, second] = MemberHash::from_text(*text).words;
    put(hashes_path, std::array{static_cast<double>(first), static_cast<double>(second)});
  }
  for (const auto& [path, dataset] : member.datasets) {
    if (is_stackable(path, dataset)) put(series_group + path, dataset.numbers);
  }
}

}  // namespace

RowStack stack_members(const Study& study, const FinishedMembers& finished, bool with_series,
                       Record& top, const Communicator& ranks) {
  StackLayout layout;
  ranks.agree([&] {
    const LoggedEvent event(LogEvent::sweep_layout);
    const Range mine = ranks.share(study.size());
    for (Index member = mine.begin; member < mine.end; ++member) {
      if (!finished.entries()[member].pending()) layout.add(finished.read(member));
    }
  });
  layout.unite(ranks);

  RowStack stack;
  const Dataset column{{summary_axis}, {study.size()}};
  for (const std::string& name : layout.columns()) {
    if (!study.sweeps(name)) stack.datasets["/summary/" + name] = column;
  }
  stack.datasets["/summary/seconds"] = column;
  (stack.datasets["/summary/reused"] = column).whole_numbers = true;
  stack.datasets[hashes_path] = {{"/hash/member", "/hash/word"}, {study.size(), 2}, true};
  if (with_series) layout.lay_out_series(study.size(), stack, top);
  stack.fill = [&finished](Range rows, RowStack::Datasets& block) {
    const LoggedEvent event(LogEvent::sweep_rows);
    for (Index member = rows.begin; member < rows.end; ++member) {
      if (finished.entries()[member].pending()) continue;
      fill_row(finished.read(member), member - rows.begin, rows.size(), block);
    }
  };
  return stack;
}

}  // namespace gaussgap
