# What both wheels do differently: `pir/_built` is the prefix, and it has the GPU's emulator too.
set(built pir/_built)
set(CMAKE_INSTALL_LIBDIR ${built}/lib)
set(CMAKE_INSTALL_INCLUDEDIR ${built}/include)
include(GNUInstallDirs)

find_package(Python REQUIRED Interpreter)
execute_process(
  COMMAND ${Python_EXECUTABLE} -c "import nlohmann_json as j; print(j.__path__[0], end='/include')"
  OUTPUT_VARIABLE json_from_pip COMMAND_ERROR_IS_FATAL ANY)

# A wheel holds no links, so a linker script leads from `-lpir` to the library.
set(namelink NAMELINK_SKIP)
file(CONFIGURE OUTPUT script/libpir.so CONTENT "INPUT(libpir.so.${abi})\n")
install(FILES ${PROJECT_BINARY_DIR}/script/libpir.so TYPE LIB)

add_library(pir_emulator MODULE emulator.cpp warp.cpp)
set_target_properties(pir_emulator PROPERTIES
  CXX_STANDARD 17
  CXX_VISIBILITY_PRESET hidden
  UNITY_BUILD ON)
target_compile_options(pir_emulator PRIVATE -O2 -Wall -Wextra)
target_link_options(pir_emulator PRIVATE ${only_our_symbols})
install(TARGETS pir_emulator DESTINATION ${built})

file(CONFIGURE OUTPUT __init__.py CONTENT "\"\"\"What the build made.\"\"\"\n")
install(FILES ${PROJECT_BINARY_DIR}/__init__.py DESTINATION ${built})
