cmake_minimum_required(VERSION 3.26)
project(latentx LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
# Setting this keeps pybind11 from turning on link-time optimisation, which only slows the build.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

find_package(Python 3.15 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)

include(CheckCXXSourceCompiles)
check_cxx_source_compiles(
  "#if !defined(__x86_64__) && !defined(_M_X64)\n#error\n#endif\nint main() {}" LATENTX_X86_64)

if(LATENTX_X86_64)
  set(all_isas baseline x86-64-v3 x86-64-v4)
else()
  set(all_isas baseline)
endif()
set(LATENTX_ISAS "${all_isas}" CACHE STRING "The instruction sets to build a module for")

if(MSVC)
  add_compile_options(/W3 /utf-8 /bigobj)
  set(flags_x86-64-v3 /arch:AVX2)
  set(flags_x86-64-v4 /arch:AVX512)
else()
  # Packet types lose only their aliasing attribute when they are template arguments.
  add_compile_options(-Wall -Wextra -Wno-ignored-attributes -fno-math-errno)
  set(flags_x86-64-v3 -march=x86-64-v3)
  set(flags_x86-64-v4 -march=x86-64-v4 -mprefer-vector-width=512)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # GCC 12's own AVX-512 headers set off these warnings (its bug 105593).
    list(APPEND flags_x86-64-v4 -Wno-uninitialized -Wno-maybe-uninitialized)
  endif()
endif()

pybind11_add_module(_cpu cpp/bindings/cpu.cpp)
target_compile_definitions(_cpu PRIVATE $<$<BOOL:${LATENTX_X86_64}>:LATENTX_X86_64>)
install(TARGETS _cpu DESTINATION latentx)

file(GLOB sources CONFIGURE_DEPENDS cpp/*/*.cpp)
list(FILTER sources EXCLUDE REGEX "/cpu\\.cpp$")

# Each of these groups is compiled as one file, because its members instantiate the same templates.
file(GLOB bindings cpp/bindings/*.cpp)
set_source_files_properties(${bindings} PROPERTIES UNITY_GROUP bindings)
set_source_files_properties(cpp/core/cholesky.cpp cpp/core/eigenvalues.cpp
  cpp/membership/covariance.cpp PROPERTIES UNITY_GROUP decompositions)

foreach(isa IN LISTS LATENTX_ISAS)
  string(MAKE_C_IDENTIFIER "_native_${isa}" module)
  pybind11_add_module(${module} ${sources})
  set_target_properties(${module} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  target_precompile_headers(${module} PRIVATE cpp/core/parallel.hpp)
  target_include_directories(${module} PRIVATE cpp)
  target_include_directories(${module} SYSTEM PRIVATE cpp/third_party/eigen)
  # Eigen's AVX-512 triangular solver takes far longer to compile than it ever saves.
  target_compile_definitions(${module} PRIVATE
    LATENTX_MODULE=${module} EIGEN_DONT_PARALLELIZE EIGEN_USE_AVX512_TRSM_KERNELS=0)
  target_compile_options(${module} PRIVATE ${flags_${isa}})
  target_link_libraries(${module} PRIVATE Threads::Threads)
  if(LINUX)
    target_link_options(${module} PRIVATE
      "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cpp/bindings/exports.map")
  endif()
  install(TARGETS ${module} DESTINATION latentx)
endforeach()
