# cmake -S examples/reservoir-cpp -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(reservoir CXX)
option(STATIC "Link ceedrs statically" OFF)

find_package(ceedrs 0.1 REQUIRED)
add_executable(reservoir reservoir.cpp)
target_compile_features(reservoir PRIVATE cxx_std_17)
target_link_libraries(reservoir PRIVATE $<IF:$<BOOL:${STATIC}>,ceedrs::static,ceedrs::ceedrs>)
