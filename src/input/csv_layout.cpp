#include "input/csv_layout.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <tuple>

#include "input/csv_number.hpp"
#include "input/unicode.hpp"

namespace gaussgap::csv {
namespace {

constexpr std::size_t sampled_records = 200;

struct Record {
  std::size_t offset = 0;
  std::size_t end = 0;  ///< where the next record starts
  Cells cells;

  std::size_t width() const { return filled_width(cells); }
  std::size_t names() const { return cells.size() - std::ranges::count(cells, ""); }
  std::size_t numbers() const { return std::ranges::count_if(cells, stands_for_number); }
};

/// The first records that are not empty, as one separator splits them.
struct Sample {
  char separator = ';';
  std::vector<Record> records;
  std::vector<Record> comments;
  std::size_t width = 1;     ///< the usual one
  std::size_t regular = 0;   ///< records with as many cells as a usual one, if it has several
  double numeric_share = 0;  ///< of the cells of those that hold any number
};

std::string_view trim_blanks(std::string_view cell) {
  if (!cell.empty() && cell.front() > ' ' && cell.back() > ' ' && cell.back() <= '~') return cell;
  for (std::size_t before = 0; before != cell.size();) {
    before = cell.size();
    for (const std::string_view blank : {" ", "\t", "\u00A0"}) {
      if (cell.starts_with(blank)) cell.remove_prefix(blank.size());
      if (cell.ends_with(blank)) cell.remove_suffix(blank.size());
    }
  }
  return cell;
}

Sample sample_with(std::string_view text, char separator) {
  Sample sample{separator};
  // Later records weigh more, since titles come first.
  std::map<std::size_t, std::size_t> votes;
  std::size_t usual_cells = 0;
  for (Record record; record.end < text.size() && sample.records.size() < sampled_records;) {
    record.offset = record.end;
    if (is_comment(text.substr(record.offset))) {
      record.end = text.find('\n', record.offset) + 1;
      if (sample.records.empty()) sample.comments.push_back(record);
      continue;
    }
    record.end = split_record(text, record.offset, separator, record.cells);
    if (record.width() == 0) continue;
    sample.records.push_back(record);
    if ((votes[record.width()] += sample.records.size()) < votes[sample.width]) continue;
    sample.width = record.width();
    usual_cells = record.cells.size();
  }
  std::size_t numbers = 0;
  std::size_t cells = 0;
  for (const Record& record : sample.records) {
    if (record.cells.size() != usual_cells || usual_cells < 2) continue;
    ++sample.regular;
    numbers += record.numbers();
    cells += record.numbers() > 0 ? usual_cells : 0;
  }
  if (cells > 0) sample.numeric_share = static_cast<double>(numbers) / static_cast<double>(cells);
  return sample;
}

Sample best_sample(std::string_view text, bool needs_header) {
  Sample best = sample_with(text, ';');
  for (const char separator : {'\t', ',', '|'}) {
    Sample own = sample_with(text, separator);
    if (std::tie(own.regular, own.numeric_share) > std::tie(best.regular, best.numeric_share)) {
      best = std::move(own);
    }
  }
  // Spaces also stand inside cells, so they separate only where nothing else does as well.
  if (Sample own = sample_with(text, ' ');
      (best.regular == 0 && own.regular > 0) ||
      (own.regular >= best.regular && own.numeric_share == 1 && best.numeric_share < 1)) {
    best = std::move(own);
  }
  if (best.separator != ',' || best.width != 2) return best;
  // One column with decimal commas shows in a line without one, which may be its header.
  Sample whole = sample_with(text, ';');
  std::span lines(whole.records);
  const auto is_number = [](const Record& line) { return line.numbers() == 1; };
  const auto is_single = [](const Record& line) {
    return line.cells[0].find(',') == std::string::npos;
  };
  const auto first = std::ranges::find_if(lines, is_number);
  const auto telling = needs_header && first != lines.begin() ? first - 1 : first;
  const bool one_column = first != lines.end() && std::all_of(first, lines.end(), is_number) &&
                          std::any_of(telling, lines.end(), is_single);
  return one_column ? whole : best;
}

Cells first_cells(std::span<const Record> rows) {
  Cells cells;
  for (const Record& row : rows) cells.push_back(row.cells[0]);
  return cells;
}

bool are_coordinates(const Cells& cells) {
  const auto value = [](auto cell) { return parse_number(cell).value_or(Number()).value; };
  return cells.size() > 2 &&
         (std::ranges::adjacent_find(cells, std::greater_equal(), value) == cells.end() ||
          std::ranges::adjacent_find(cells, std::less_equal(), value) == cells.end());
}

/// Whether a data frame's numbers or coordinates meet in the first cell.
bool starts_with_corner(std::span<const Record> rows) {
  const std::string_view corner = rows[0].cells[0];
  const Cells across(rows[0].cells.begin() + 1, rows[0].cells.end());
  const Cells down = first_cells(rows.subspan(1));
  // Under a name in the corner, another name shows a labelled row of data.
  return !down.empty() && !down[0].empty() && !stands_for_number(corner) &&
         (corner.empty() || stands_for_number(down[0])) &&
         (are_counting(across) || are_coordinates(across) ||
          (corner.empty() && are_coordinates(down)));
}

/// R's write.table leaves the row names out of its header.
bool have_row_names(std::span<const Record> rows, std::string_view text, char separator) {
  const Cells labels = first_cells(rows);
  const bool quoted = text[rows[0].offset] == '"' && labels[0].find(',') == std::string::npos;
  const bool words = separator != ',' && std::ranges::none_of(labels, stands_for_number);
  return std::set(labels.begin(), labels.end()).size() == labels.size() &&
         (quoted || words || (rows.size() > 1 && rows[0].width() > 2 && are_counting(labels)));
}

}  // namespace

Head find_head(std::string_view text, std::string_view known_column, bool needs_header) {
  const Sample sample = best_sample(text, needs_header);
  const std::span records(sample.records);
  // A row of numbers with one bad cell must not pass for a title.
  const auto first = std::ranges::find_if(records, [&](const Record& record) {
    return record.width() >= sample.width
               ? record.numbers() > 0
               : record.cells[0].empty() || stands_for_number(record.cells[0]);
  });
  const std::span rows(first, records.end());
  Head head{.separator = sample.separator, .data = rows.empty() ? text.size() : first->offset};
  const auto headed_by = [&](const Record& header, bool has_corner) {
    head.has_header = true;
    head.header_cells = header.width() < sample.width ? sample.width : header.cells.size();
    head.has_row_labels = has_corner || header.width() < sample.width;
    for (std::size_t i = has_corner ? 1 : 0; i < header.width(); ++i) {
      head.names.push_back(unescape(header.cells[i]));
    }
    head.data = needs_header ? header.end : std::max(head.data, header.end);
    return head;
  };

  // Candidates for the header, the likeliest first.
  std::vector<Record> lines(records.begin(), records.end());
  std::erase_if(lines, [&](const Record& line) { return line.width() < sample.width; });
  std::ranges::stable_sort(lines, std::greater(), [&](const Record& line) {
    return line.offset < head.data ? line.names() : 0;
  });
  for (auto comment = sample.comments.rbegin(); comment != sample.comments.rend(); ++comment) {
    // NumPy writes a header as a comment, and leaves its separator to the writer.
    for (const char separator : {sample.separator == ' ' ? ',' : sample.separator, ' '}) {
      Record line = *comment;
      split_record(text.substr(0, line.end), line.offset + 1, separator, line.cells);
      if (line.width() != sample.width) continue;
      if (needs_header || separator == sample.separator) lines.push_back(line);
    }
  }
  const auto is_known = [known = loose_name(known_column)](std::string_view cell) {
    return !known.empty() && loose_name(unescape(cell)) == known;
  };
  auto header = std::ranges::find_if(
      lines, [&](const Record& line) { return std::ranges::any_of(line.cells, is_known); });
  if (header == lines.end()) {
    header = std::ranges::find_if(lines, [&](const Record& line) {
      const bool is_title = !needs_header && !rows.empty() && line.width() > first->cells.size();
      return line.offset < head.data && line.numbers() == 0 && !is_title;
    });
  }
  if (header != lines.end()) return headed_by(*header, header->cells[0].empty());
  if (rows.empty()) return head;
  if (starts_with_corner(rows)) return headed_by(*first, true);
  if (first->width() + 1 == sample.width && are_counting(first->cells) &&
      are_counting(first_cells(rows.subspan(1)))) {
    return headed_by(*first, false);
  }
  if (first != records.begin() && first[-1].width() + 1 == sample.width &&
      have_row_names(rows, text, sample.separator)) {
    return headed_by(first[-1], false);
  }
  if (needs_header && first->numbers() < first->names()) return headed_by(*first, false);
  for (const Record& row : rows) {
    if (row.cells.size() != first->cells.size()) continue;
    head.names.resize(std::max(head.names.size(), row.width()));
  }
  return head;
}

std::size_t split_record(std::string_view text, std::size_t offset, char separator, Cells& cells) {
  const char also = separator == ' ' ? '\t' : separator;
  const auto ends_cell = [&](char c) { return c == separator || c == '\n' || c == also; };
  cells.clear();
  for (std::size_t at = offset;; ++at) {
    while (text[at] == ' ' || (separator == ' ' && text[at] == '\t')) ++at;
    if (separator == ' ' && text[at] == '\n' && !cells.empty()) return at + 1;
    // A quote that does not enclose a whole cell is an ordinary character, and swallows no rows.
    std::size_t close = text[at] == '"' ? text.find('"', at + 1) : text.npos;
    while (close != text.npos && text[close + 1] == '"') close = text.find('"', close + 2);
    std::size_t end = close == text.npos ? at : close + 1;
    while (!ends_cell(text[end]) && (text[end] == ' ' || text[end] == '\t')) ++end;
    const bool quoted = close != text.npos && ends_cell(text[end]);
    if (!quoted) end = std::find_if(text.begin() + at, text.end(), ends_cell) - text.begin();
    cells.push_back(
        trim_blanks(quoted ? text.substr(at + 1, close - at - 1) : text.substr(at, end - at)));
    at = end;
    if (text[at] == '\n') return at + 1;
  }
}

std::size_t filled_width(const Cells& cells) {
  std::size_t width = cells.size();
  while (width > 0 && cells[width - 1].empty()) --width;
  return width;
}

std::string unescape(std::string_view cell) {
  std::string text;
  for (std::size_t i = 0; i < cell.size(); ++i) {
    text.push_back(cell[i]);
    if (cell.substr(i).starts_with("\"\"")) ++i;
  }
  return text;
}

bool is_comment(std::string_view line) {
  return line.starts_with("# ") || line.starts_with("## ") || line.starts_with("#\n");
}

std::string loose_name(std::string_view name) {
  return fold_case(name.substr(std::min(name.find_first_not_of("# "), name.size())));
}

bool is_total_label(std::string_view cell) {
  constexpr std::array words{"total", "totals", "subtotal", "sum", "all", "gesamt", "summe"};
  const std::string word = fold_case(trim_blanks(cell.substr(0, cell.find_first_of(":("))));
  return std::ranges::count(words, word) > 0 || word.ends_with(" total");
}

bool are_counting(const Cells& cells) {
  std::size_t next = !cells.empty() && cells[0] == "1" ? 1 : 0;
  return !cells.empty() &&
         std::ranges::all_of(cells, [&](auto cell) { return cell == std::to_string(next++); });
}

}  // namespace gaussgap::csv
