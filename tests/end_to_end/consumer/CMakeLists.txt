# Another project that links the installed numerical core.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C CXX)
find_package(gaussgap 0.2 REQUIRED)
add_executable(consumer consumer.cpp)
target_link_libraries(consumer PRIVATE gaussgap::core)
