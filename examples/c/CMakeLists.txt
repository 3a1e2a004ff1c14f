cmake_minimum_required(VERSION 3.16)
project(read_line C)

find_package(pir 1 REQUIRED)
add_executable(read_line read_line.c)
target_link_libraries(read_line PRIVATE pir::pir)
