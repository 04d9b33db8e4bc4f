#include "output/spool.hpp"

#include <fcntl.h>

#include <algorithm>

#include "base/errors.hpp"
#include "output/tape.hpp"
#include "output/work_files.hpp"

namespace gaussgap {
namespace {

/// A piece is read whole, so this bounds the memory of whoever reads it.
constexpr Index preferred_piece_size = Index{1} << 21;

std::filesystem::path field_log_path(const std::filesystem::path& directory, Index number) {
  return directory / fmt::format("{}{:013x}.log", field_log_prefix, number);
}

std::vector<double> read_piece(const std::filesystem::path& directory, const Piece& piece) {
  const File log(field_log_path(directory, piece.log), O_RDONLY);
  auto values = read_frame(log, piece.offset);
  if (values && std::ssize(*values) == piece.block.size()) return std::move(*values);
  throw StorageError("{} is damaged at byte {}", log.path().string(), piece.offset);
}

Range common_range(const Block& first, const Block& second, std::size_t axis) {
  return {std::max(first.start[axis], second.start[axis]),
          std::min(first.start[axis] + first.count[axis], second.start[axis] + second.count[axis])};
}

bool blocks_meet(const Block& first, const Block& second) {
  for (std::size_t axis = 0; axis < first.shape.size(); ++axis) {
    if (common_range(first, second, axis).size() <= 0) return false;
  }
  return true;
}

/// Of two blocks that meet.
Block common_block(const Block& first, const Block& second) {
  Block common = first;
  for (std::size_t axis = 0; axis < first.shape.size(); ++axis) {
    const Range range = common_range(first, second, axis);
    common.start[axis] = range.begin;
    common.count[axis] = range.size();
  }
  return common;
}

/// Where, in the storage of `whole`, the given row along the last axis of `part` begins.
Index row_offset(const Block& whole, const Block& part, Index row) {
  const Index last = std::ssize(whole.shape) - 1;
  Index offset = part.start[last] - whole.start[last];
  Index stride = whole.count[last];
  for (Index axis = last - 1; axis >= 0; --axis) {
    offset += (part.start[axis] + row % part.count[axis] - whole.start[axis]) * stride;
    row /= part.count[axis];
    stride *= whole.count[axis];
  }
  return offset;
}

}  // namespace

void Piece::persist(Tape& tape) {
  keep_item(tape, block.shape);
  keep_item(tape, block.start);
  keep_item(tape, block.count);
  tape.keep(log);
  tape.keep(offset);
}

std::vector<Piece> Spool::store(std::span<const double> values, const Block& block) {
  if (!keeps_fields()) return {};
  Tape mine;
  ranks_.agree([&] {
    if (std::ssize(values) != block.size()) throw ComputeError("a field does not fill its block");
    if (values.empty()) return;
    if (!log_) {
      log_number_ = unique_number();
      log_.emplace(field_log_path(directory_, log_number_));
    }
    const Index layer = block.size() / block.count[0];
    const Index layers_each = std::max<Index>(1, preferred_piece_size / layer);
    for (Index first = 0; first < block.count[0]; first += layers_each) {
      Piece piece{block, log_number_};
      piece.block.start[0] += first;
      piece.block.count[0] = std::min(layers_each, block.count[0] - first);
      piece.offset = log_->append(values.subspan(first * layer, piece.block.size()));
      piece.persist(mine);
    }
  });
  Tape all(ranks_.concatenate(mine.contents()));
  std::vector<Piece> pieces;
  while (!all.exhausted()) pieces.emplace_back().persist(all);
  return pieces;
}

void Spool::sync() {
  ranks_.agree([&] {
    if (log_) log_->sync();
  });
}

void Spool::load(const std::vector<Piece>& pieces, const Block& block,
                 std::span<double> values) const {
  ranks_.agree([&] {
    for (const Piece& piece : pieces) {
      if (piece.block.shape != block.shape) throw StorageError("a stored array has another shape");
    }
    read_block(directory_, pieces, block, values);
  });
}

void read_block(const std::filesystem::path& directory, const std::vector<Piece>& pieces,
                const Block& block, std::span<double> values) {
  for (const Piece& piece : pieces) {
    if (!blocks_meet(piece.block, block)) continue;
    const Block common = common_block(piece.block, block);
    const std::vector<double> stored = read_piece(directory, piece);
    const Index length = common.count.back();
    for (Index row = 0; row < common.size() / length; ++row) {
      std::copy_n(&stored[row_offset(piece.block, common, row)], length,
                  &values[row_offset(block, common, row)]);
    }
  }
}

void verify_pieces(const std::filesystem::path& directory, const Record& record) {
  for (const auto& named : record.datasets) {
    for (const Piece& piece : named.second.pieces) read_piece(directory, piece);
  }
}

bool pieces_present(const std::filesystem::path& directory, const Record& record) {
  std::map<Index, Index> needed_bytes;
  for (const auto& named : record.datasets) {
    for (const Piece& piece : named.second.pieces) {
      Index& needed = needed_bytes[piece.log];
      needed = std::max(needed, piece.offset + frame_bytes(piece.block.size()));
    }
  }
  return std::ranges::all_of(needed_bytes, [&](const auto& needed) {
    const std::filesystem::path log = field_log_path(directory, needed.first);
    // Only opening a file makes NFS ask for its present size.
    return std::filesystem::exists(log) && File(log, O_RDONLY).size() >= needed.second;
  });
}

}  // namespace gaussgap
