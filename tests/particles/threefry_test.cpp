#include "particles/threefry.hpp"

#include <gtest/gtest.h>

namespace gaussgap {

// The values are those of Random123 1.14.
TEST(Threefry, MeetsItsKnownAnswers) {
  EXPECT_EQ(threefry({}, {}), (FourWords{0x531C7E4F, 0x39491EE5, 0x2C855A92, 0x3D6ABF9A}));
  EXPECT_EQ(threefry({1, 2, 3, 0xFFFFFFFF}, {5, 6, 0x80000000, 8}),
            (FourWords{0xBD21E72F, 0x1480139E, 0xA0D10187, 0x71CAA9C8}));
}

}  // namespace gaussgap
