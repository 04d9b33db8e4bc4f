#include <fcntl.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "input/hdf5.hpp"
#include "output/checkpoint.hpp"
#include "output/record_file.hpp"
#include "output/record_reader.hpp"
#include "output/spool.hpp"
#include "output/tape.hpp"

namespace gaussgap {
namespace {

/// Collective.
std::filesystem::path shared_folder(const Communicator& ranks) {
  auto path = std::filesystem::temp_directory_path() /
              ("gaussgap-" + std::to_string(ranks.broadcast(unique_number())));
  if (ranks.is_root()) std::filesystem::create_directory(path);
  ranks.barrier();
  return path;
}

/// This rank's slab along one axis of a three-dimensional array.
Block slab_along(int axis, const std::vector<Index>& shape, const Communicator& ranks) {
  Block block{shape, {0, 0, 0}, shape};
  block.start[axis] = ranks.share(shape[axis]).begin;
  block.count[axis] = ranks.share(shape[axis]).size();
  return block;
}

std::vector<double> positions_in_whole(const Block& block) {
  std::vector<double> values;
  for (Index i = block.start[0]; i < block.start[0] + block.count[0]; ++i) {
    for (Index j = block.start[1]; j < block.start[1] + block.count[1]; ++j) {
      for (Index k = block.start[2]; k < block.start[2] + block.count[2]; ++k) {
        values.push_back(static_cast<double>((i * block.shape[1] + j) * block.shape[2] + k));
      }
    }
  }
  return values;
}

TEST(Log, NoCutOrAlteredFrameIsRead) {
  const Scratch folder(shared_folder(Communicator::self()));
  const std::vector<double> values{1.5, -2, 1e300};
  LogWriter(folder.path() / "log").append(values);
  const File log(folder.path() / "log", O_RDWR);
  ASSERT_EQ(read_frame(log, 0), values);
  for (Index at = 0; at < log.size(); ++at) {
    std::byte original{};
    ASSERT_TRUE(log.read_at(at, {&original, 1}));
    const std::byte altered = original ^ std::byte{0x81};
    log.write_at(at, {&altered, 1});
    EXPECT_FALSE(read_frame(log, 0)) << "altered at " << at;
    log.write_at(at, {&original, 1});
  }
  for (Index size = log.size() - 1; size >= 0; --size) {
    std::filesystem::resize_file(log.path(), size);
    EXPECT_FALSE(read_frame(log, 0)) << "cut to " << size;
  }
}

TEST(Log, AnAlteredByteCostsOnlyItsFrame) {
  const Scratch folder(shared_folder(Communicator::self()));
  const std::filesystem::path path = folder.path() / "log";
  // One is longer than the buffer in which the next sound frame is sought.
  const std::vector<std::vector<double>> frames{{1, 2}, std::vector(9000, 0.5), {}, {3}};
  std::vector<Index> offsets;
  LogWriter writer(path);
  offsets.reserve(frames.size());
  for (const auto& frame : frames) offsets.push_back(writer.append(frame));
  const File log(path, O_RDWR);
  for (std::size_t victim = 0; victim < frames.size(); ++victim) {
    auto expected = frames;
    expected.erase(expected.begin() + static_cast<Index>(victim));
    const Index length = std::min(frame_bytes(std::ssize(frames[victim])), frame_bytes(2));
    for (Index at = offsets[victim]; at < offsets[victim] + length; ++at) {
      std::byte original{};
      ASSERT_TRUE(log.read_at(at, {&original, 1}));
      const std::byte altered = original ^ std::byte{0x11};
      log.write_at(at, {&altered, 1});
      std::vector<std::vector<double>> found;
      EXPECT_EQ(scan_log(path, [&](const Frame& frame) { found.push_back(frame.values); }),
                std::vector{offsets[victim]});
      EXPECT_EQ(found, expected) << "altered at " << at;
      log.write_at(at, {&original, 1});
    }
  }
  for (Index size = log.size() - 1; size > offsets[2] - frame_bytes(1); --size) {
    std::filesystem::resize_file(path, size);
    EXPECT_TRUE(scan_log(path, [](const Frame&) {}).empty()) << "cut to " << size;
  }
}

TEST(Log, AnyTwoPartsHoldEachFrameAndEachDamageOnce) {
  const Scratch folder(shared_folder(Communicator::self()));
  const std::filesystem::path path = folder.path() / "log";
  const auto append = [&](const std::vector<double>& frame) {
    LogWriter(path, LogWriter::Writers::of_one_node).append(frame);
    return static_cast<Index>(std::filesystem::file_size(path));
  };
  append({1});
  // A writer is killed in the middle of its frame, and another goes on.
  std::filesystem::resize_file(path, append({9, 9, 9, 9}) - 2 * sizeof(double));
  const Index altered = append({2, 2});
  File(path, O_RDWR).write_at(append({8}) - 1, std::array{std::byte{1}});
  const Index size = append({3});
  for (Index cut = 1; cut < size; ++cut) {
    std::vector<double> found;
    std::vector<Index> damaged;
    for (const Range part : {Range{0, cut}, Range{cut, size}}) {
      const auto take = [&](const Frame& frame) { found.push_back(frame.values[0]); };
      for (const Index offset : scan_log(path, take, part)) damaged.push_back(offset);
    }
    EXPECT_EQ(found, (std::vector<double>{1, 2, 3})) << "cut at " << cut;
    EXPECT_EQ(damaged, std::vector{altered}) << "cut at " << cut;
  }
}

TEST(RecordFileParallel, StackedRowsOfSeveralBlocksAreReadBackOneByOne) {
  const Communicator ranks = Communicator::world();
  const Scratch folder(shared_folder(ranks));
  constexpr Index rows = 9001;
  RowStack stack;
  stack.datasets["/wide"] = {{"/row", "/column"}, {rows, 50}};
  stack.datasets["/whole"] = {{"/row"}, {rows}, true};
  stack.fill = [](Range range, RowStack::Datasets& block) {
    for (Index k = 0; k < range.size(); ++k) {
      block["/wide"].numbers[50 * k + 49] = block["/whole"].numbers[k] =
          static_cast<double>(range.begin + k);
    }
  };
  ASSERT_GT(stack.blocks(), 3);
  RecordFile(folder.path() / "file.h5", folder.path(), ranks).commit({}, stack);
  const hdf5::Handle file = hdf5::open_to_read(folder.path() / "file.h5");
  const RecordReader reader(file, "/");
  for (Index row = 0; row < rows; row += 360) {
    const Record record = reader.row("/row", row);
    EXPECT_EQ(record.datasets.at("/whole").numbers, std::vector{static_cast<double>(row)});
    EXPECT_EQ(record.datasets.at("/wide").axes, AxisNames{"/column"});
    EXPECT_EQ(record.datasets.at("/wide").numbers[49], row);
    EXPECT_TRUE(std::isnan(record.datasets.at("/wide").numbers[0]));
  }
  ranks.barrier();
}

TEST(SpoolParallel, RestoresAnArrayThatIsNowDividedAnotherWay) {
  const Communicator ranks = Communicator::world();
  const Scratch folder(shared_folder(ranks));
  Spool spool(folder.path(), ranks);
  const Block before = slab_along(0, {2, 5, 7}, ranks);
  std::vector<double> values = positions_in_whole(before);
  Checkpoint saved(spool);
  State(saved).within("flow").keep("mass", values, before);
  Record record;

  const Block after = slab_along(2, {2, 5, 7}, ranks);
  values.assign(after.size(), -1);
  Checkpoint restored(spool, Tape(saved.frame(record).contents()));
  State(restored).keep("flow/mass", values, after);
  EXPECT_EQ(values, positions_in_whole(after));
}

TEST(Checkpoint, FieldsAreFoundByNameInAnyOrder) {
  Spool spool("unused", Communicator::self());
  Checkpoint saved(spool);
  Matrix matrix({{1, 2, 3}, {4, 5, 6}});
  Index steps = 7;
  State(saved).keep("matrix", matrix);
  State(saved).keep("steps", steps);
  Record record;
  Checkpoint restored(spool, Tape(saved.frame(record).contents()));
  State state(restored);
  Matrix found;
  double tuning = 0.5;
  state.keep("steps", steps = 0);
  state.hint("tuning", tuning);
  state.keep("matrix", found);
  EXPECT_EQ(found, matrix);
  EXPECT_EQ(steps, 7);
  EXPECT_EQ(tuning, 0.5);
  EXPECT_THROW(state.keep("tuning", tuning), StorageError);
}

TEST(RecordFileParallel, SmallAndLargeFieldsArriveWhole) {
  const Communicator ranks = Communicator::world();
  const Scratch folder(shared_folder(ranks));
  for (const Index side : {4, 53, 103}) {
    const Block block = slab_along(1, {side, side, side}, ranks);
    write_record_file(folder.path() / "file.h5", ranks, [&](const Group& top) {
      top.group("flow").set_field("mass", positions_in_whole(block), block, {"x0", "x1", "x2"});
    });
    std::vector<double> expected(side * side * side);
    std::iota(expected.begin(), expected.end(), 0.0);
    const hdf5::Handle file = hdf5::open_to_read(folder.path() / "file.h5");
    EXPECT_EQ(hdf5::read_numbers(hdf5::Handle(H5Dopen2(file, "flow/mass", H5P_DEFAULT))), expected);
    ranks.barrier();
  }
}

TEST(RecordFileParallel, SnapshotsThatWereNotReachedAreNaN) {
  const Communicator ranks = Communicator::world();
  const Scratch folder(shared_folder(ranks));
  const Block block = slab_along(0, {7, 301, 173}, ranks);
  Record record;
  Spool spool(folder.path(), ranks);
  const Group top(record, &spool, "", ranks.is_root());
  for (const double time : {0, 1, 2}) top.append("time", time);
  top.append_field("mass", positions_in_whole(block), block, {"time", "x0", "x1", "x2"});
  record.pad_series();
  spool.sync();
  RecordFile(folder.path() / "file.h5", folder.path(), ranks).commit(record);
  const hdf5::Handle file = hdf5::open_to_read(folder.path() / "file.h5");
  const auto values = hdf5::read_numbers(hdf5::Handle(H5Dopen2(file, "mass", H5P_DEFAULT)));
  const Index snapshot = Block{.count = block.shape}.size();
  Index wrong = 0;
  for (Index k = 0; k < std::ssize(values); ++k) {
    wrong += k < snapshot ? values[k] != static_cast<double>(k) : !std::isnan(values[k]);
  }
  EXPECT_EQ(std::ssize(values), 3 * snapshot);
  EXPECT_EQ(wrong, 0);
  ranks.barrier();
}

}  // namespace
}  // namespace gaussgap
