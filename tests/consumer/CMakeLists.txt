# A project that uses an installed gpulap. CI supplies the source file and the two CUDA_ paths.
cmake_minimum_required(VERSION 3.16)
project(consumer C)

add_executable(first_timing first_timing.c)

find_package(PkgConfig REQUIRED)
pkg_check_modules(gpulap REQUIRED IMPORTED_TARGET gpulap)
target_link_libraries(first_timing PRIVATE PkgConfig::gpulap)

target_include_directories(first_timing SYSTEM PRIVATE ${CUDA_HEADERS})
target_link_libraries(first_timing PRIVATE ${CUDA_DRIVER})
