#include "parallel/communicator.hpp"

#include <gmock/gmock.h>

#include <numeric>

#include "base/errors.hpp"

namespace gaussgap {
namespace {

TEST(CommunicatorParallel, SharesCoverEveryItemOnceInOrder) {
  const Communicator ranks = Communicator::world();
  for (const Index count : {0, 1, 7}) {
    const Range mine = ranks.share(count);
    std::vector<double> items(mine.size());
    std::iota(items.begin(), items.end(), mine.begin);
    std::vector<double> expected(count);
    std::iota(expected.begin(), expected.end(), 0);
    EXPECT_EQ(ranks.concatenate(items), expected);
  }
}

TEST(CommunicatorParallel, AnErrorOnOneRankReachesAllWithItsKind) {
  const Communicator ranks = Communicator::world();
  const auto fail_on_last = [&] {
    ranks.agree([&] {
      if (ranks.rank() == ranks.size() - 1) throw InputError("row {}", 7);
    });
  };
  EXPECT_THAT(fail_on_last, testing::ThrowsMessage<InputError>(testing::StrEq("row 7")));
}

}  // namespace
}  // namespace gaussgap
