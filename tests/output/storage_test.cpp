#include <fcntl.h>
#include <gtest/gtest.h>

#include <numeric>

#include "input/hdf5.hpp"
#include "output/record_file.hpp"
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

TEST(SpoolParallel, RestoresAnArrayThatIsNowDividedAnotherWay) {
  const Communicator ranks = Communicator::world();
  const Scratch folder(shared_folder(ranks));
  Spool spool(folder.path(), ranks);
  const Block before = slab_along(0, {2, 5, 7}, ranks);
  std::vector<double> values = positions_in_whole(before);
  Tape saved(&spool);
  saved.keep(values, before);

  const Block after = slab_along(2, {2, 5, 7}, ranks);
  values.assign(after.size(), -1);
  Tape(saved.contents(), &spool).keep(values, after);
  EXPECT_EQ(values, positions_in_whole(after));
}

TEST(RecordFileParallel, SmallAndLargeFieldsArriveWhole) {
  const Communicator ranks = Communicator::world();
  const Scratch folder(shared_folder(ranks));
  for (const Index side : {4, 70}) {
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

}  // namespace
}  // namespace gaussgap
