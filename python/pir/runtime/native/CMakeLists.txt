# The C library. It needs neither MLIR nor Python, so this folder also builds by itself.
cmake_minimum_required(VERSION 3.24)
file(STRINGS pir.h abi REGEX "define PIR_ABI_VERSION")
string(REGEX MATCH "[0-9]+" abi "${abi}")
project(libpir VERSION ${abi} LANGUAGES C CXX)

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
find_package(Threads REQUIRED)

if(NOT PROJECT_IS_TOP_LEVEL)
  include(wheel.cmake)
endif()
find_path(PIR_JSON_INCLUDE_DIR nlohmann/json.hpp HINTS ${json_from_pip} REQUIRED
  DOC "The folder with the headers of nlohmann/json")

# Most of the time would go to reading the same headers again, so all is one translation unit.
add_library(pir SHARED
  arena.cpp checksum.cpp error.cpp file.cpp header.cpp holes.cpp hosting.cpp imports.c keys.cpp
  library.cpp lock.cpp model.cpp output_pool.cpp pages.cpp pir.cpp resources.cpp session.cpp
  signature.cpp thread_pool.cpp variants.cpp weights.cpp
  gpu/arena.cpp gpu/call.cpp gpu/cuda_context.cpp gpu/cuda_driver.cpp gpu/device.cpp
  gpu/emulated_driver.cpp gpu/pool.cpp gpu/recording.cpp gpu/runner.cpp ${emulator})
set_target_properties(pir PROPERTIES
  CXX_STANDARD 17
  CXX_STANDARD_REQUIRED ON
  C_VISIBILITY_PRESET hidden
  CXX_VISIBILITY_PRESET hidden
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  SOVERSION ${abi}
  UNITY_BUILD ON
  UNITY_BUILD_BATCH_SIZE 0)
set(PIR_OPTIMIZATION -O2 CACHE STRING "It holds for every build type, as loading should be quick")
target_compile_options(pir PRIVATE
  ${PIR_OPTIMIZATION} -Wall -Wextra -fexceptions -ffunction-sections
  $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)  # which takes our sources for headers
target_include_directories(pir SYSTEM PRIVATE ${PIR_JSON_INCLUDE_DIR})
target_include_directories(pir INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(pir PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# It needs only the C library. It is never unloaded, because outputs and workers may outlive it.
target_link_options(pir PRIVATE -static-libstdc++ -static-libgcc
  LINKER:--gc-sections,-z,nodelete,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

set(packages ${CMAKE_INSTALL_LIBDIR}/cmake/pir)
install(TARGETS pir EXPORT pir LIBRARY ${namelink})
install(FILES pir.h TYPE INCLUDE)
install(EXPORT pir NAMESPACE pir:: FILE pirConfig.cmake DESTINATION ${packages})
write_basic_package_version_file(pirConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/pirConfigVersion.cmake DESTINATION ${packages})

cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}
  OUTPUT_VARIABLE from_libdir_to_includedir)
configure_file(pir.pc.in pir.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/pir.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
