enable_language(C)
find_package(Threads REQUIRED)

add_library(pir_runtime SHARED
  api.cpp arena.cpp emulator.cpp imports.c library.cpp output_pool.cpp pages.cpp session.cpp
  thread_pool.cpp warp.cpp)
set_target_properties(pir_runtime PROPERTIES
  CXX_STANDARD 17
  CXX_STANDARD_REQUIRED ON
  C_VISIBILITY_PRESET hidden
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON)
target_compile_options(pir_runtime PRIVATE -O2 -Wall -Wextra -fexceptions)
target_link_libraries(pir_runtime PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

file(CONFIGURE OUTPUT __init__.py CONTENT "\"\"\"What the build made.\"\"\"\n")
install(TARGETS pir_runtime LIBRARY DESTINATION pir/_built)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/__init__.py DESTINATION pir/_built)
