cmake_minimum_required(VERSION 3.13)
project(consumer C)
set(REQUEST 0.1 COMPONENTS opencl CACHE STRING "The arguments of find_package")
set(LINK opencl CACHE STRING "The target to link")

find_package(gpuscope ${REQUEST} REQUIRED)
# Two parts of one project may each look for it.
find_package(gpuscope ${REQUEST} REQUIRED)
add_executable(program main.c)
target_link_libraries(program PRIVATE gpuscope::${LINK})
