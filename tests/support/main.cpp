#include <gmock/gmock.h>

#include "parallel/runtime.hpp"

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  const gaussgap::Runtime runtime({argv + 1, argv + argc});
  return RUN_ALL_TESTS();
}
