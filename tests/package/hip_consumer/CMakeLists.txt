cmake_minimum_required(VERSION 3.21)
project(consumer NONE)
enable_language(HIP)

find_package(gpuscope 0.1 REQUIRED COMPONENTS hip)
add_executable(program ../programs/kernel.hip)
target_link_libraries(program PRIVATE gpuscope::hip)
