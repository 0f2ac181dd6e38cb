# cmake -B build && cmake --build build && ctest --test-dir build
cmake_minimum_required(VERSION 3.18)
project(squares C)

find_package(OpenCL REQUIRED)
add_executable(squares squares.c)
target_link_libraries(squares OpenCL::OpenCL)

enable_testing()
include(../../integrations/cmake/Cltape.cmake)
cltape_add_test(NAME squares COMMAND squares DEVICES vivante-imx6 mali-t628 no-platforms CAPTURES squares.cltape FALLBACK)
cltape_add_test(NAME checked COMMAND squares DEVICES mali-g610 CHECK)
cltape_add_test(NAME out-of-memory COMMAND squares DEVICES mali-t628
                OPTIONS --fail clCreateBuffer=CL_MEM_OBJECT_ALLOCATION_FAILURE)
