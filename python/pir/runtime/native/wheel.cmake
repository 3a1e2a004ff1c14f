# What both wheels do differently: `pir/_built` is the prefix, and the GPU's emulator is built in.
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

# It switches stacks, for which it includes the system's headers in a way of its own.
set(emulator gpu/emulator.cpp gpu/warp.cpp)
add_compile_definitions(PIR_HAS_EMULATOR)
set_source_files_properties(gpu/emulator.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

file(CONFIGURE OUTPUT __init__.py CONTENT "\"\"\"What the build made.\"\"\"\n")
install(FILES ${PROJECT_BINARY_DIR}/__init__.py DESTINATION ${built})
