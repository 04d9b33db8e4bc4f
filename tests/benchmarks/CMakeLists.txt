find_package(benchmark REQUIRED)

# FOLDER/NAME.cpp becomes the program bench_NAME, linked to that folder of src/.
file(GLOB drivers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*.cpp)
foreach(driver ${drivers})
  get_filename_component(name ${driver} NAME_WE)
  get_filename_component(folder ${driver} DIRECTORY)
  add_executable(bench_${name} ${driver})
  target_link_libraries(bench_${name} PRIVATE gaussgap_${folder} benchmark::benchmark)
  set_target_properties(bench_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()
