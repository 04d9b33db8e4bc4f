find_package(GTest REQUIRED)
# Test bodies gain nothing from optimisation, and compile twice as fast without most of it.
add_compile_options(-O1)

add_library(gaussgap_test_main STATIC support/main.cpp)
target_link_libraries(gaussgap_test_main PUBLIC gaussgap_parallel GTest::gtest GTest::gmock)
target_include_directories(gaussgap_test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})

set(mpi_environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1
    OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1)

# One program a folder of src/. Suites named *Parallel also run on two and three ranks.
foreach(folder base parallel numerics gaussian formula target expectations variational particles
        sampling grid transport bounds bracket fokker_planck jko comparison input output)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  add_executable(test_${folder} ${sources})
  target_link_libraries(test_${folder} PRIVATE gaussgap_test_main gaussgap_${folder})
  add_test(NAME ${folder} COMMAND test_${folder} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set(tests ${folder})
  set(rank_counts)
  foreach(source ${sources})
    file(STRINGS ${source} parallel_tests REGEX "^TEST.*Parallel,")
    if(parallel_tests)
      set(rank_counts 2 3)
    endif()
  endforeach()
  foreach(ranks ${rank_counts})
    add_test(NAME ${folder}_${ranks}_ranks WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
             COMMAND ${MPIEXEC_EXECUTABLE} -n ${ranks} $<TARGET_FILE:test_${folder}>
                     --gtest_filter=*Parallel.*)
    list(APPEND tests ${folder}_${ranks}_ranks)
  endforeach()
  foreach(test ${tests})
    # Launches that share a session directory remove it under each other.
    set(sessions ${CMAKE_CURRENT_BINARY_DIR}/mpi/${test})
    file(MAKE_DIRECTORY ${sessions})
    set_tests_properties(${test} PROPERTIES TIMEOUT 600
                         ENVIRONMENT "${mpi_environment};OMPI_MCA_orte_tmpdir_base=${sessions}")
  endforeach()
endforeach()

# Arb's ball arithmetic is the independent check on our intervals.
find_library(ARB_LIBRARY NAMES flint-arb arb REQUIRED)
find_library(FLINT_LIBRARY flint REQUIRED)
foreach(folder formula expectations)
  target_link_libraries(test_${folder} PRIVATE ${ARB_LIBRARY} ${FLINT_LIBRARY})
endforeach()
