cmake_minimum_required(VERSION 3.16)
project(api_example CXX)

find_package(xhs 0.1 REQUIRED)
add_executable(api_example main.cpp)
target_link_libraries(api_example PRIVATE xhs::xhs)
