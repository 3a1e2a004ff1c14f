set(BUILT pir/_built)
set(HERE ${CMAKE_CURRENT_SOURCE_DIR})
set(OUT ${CMAKE_CURRENT_BINARY_DIR})
set(READER ${PROJECT_SOURCE_DIR}/python/pir/graph/core/schema.py)  # of the YAML, for both generators

# tablegen(<output> <input> <flags>...): any further inputs that it includes go in ${INCLUDED}.
function(tablegen output input)
  add_custom_command(OUTPUT ${OUT}/${output}
    DEPENDS ${input} ${HERE}/Dialects.td ${HERE}/Dist.td ${INCLUDED}
    COMMAND ${WHEELS}/mlir/bin/mlir-tblgen ${ARGN} --write-if-changed
      -I${WHEELS}/mlir/include -I${HERE} ${input} -o ${OUT}/${output})
  set(GENERATED ${GENERATED} ${OUT}/${output} PARENT_SCOPE)
endfunction()

tablegen(interfaces.decls.inc ${HERE}/Dialects.td -gen-op-interface-decls)
tablegen(interfaces.defs.inc ${HERE}/Dialects.td -gen-op-interface-defs)

foreach(kind attrdef-decls attrdef-defs type-interface-decls type-interface-defs)
  tablegen(dist.${kind}.inc ${HERE}/Dist.td -gen-${kind} -attrdefs-dialect=dist)
endforeach()

set(DIALECTS pd cinn dist)
set(BASES Dialects Dialects Dist)  # the .td and .h that declare each
foreach(DIALECT BASE IN ZIP_LISTS DIALECTS BASES)
  tablegen(${DIALECT}.dialect-decls.inc ${HERE}/${BASE}.td -gen-dialect-decls -dialect=${DIALECT})
  tablegen(${DIALECT}.dialect-defs.inc ${HERE}/${BASE}.td -gen-dialect-defs -dialect=${DIALECT})

  # One translation unit per family: they compile side by side, and an edit rebuilds only one.
  file(GLOB families CONFIGURE_DEPENDS ${DIALECT}/*.yaml ${DIALECT}/*.td)
  set(all_ods)
  foreach(ods ${families})
    cmake_path(GET ods STEM stem)
    set(FAMILY ${DIALECT}.${stem})
    if(ods MATCHES "yaml$")
      set(generator ${PROJECT_SOURCE_DIR}/tools/generate_ods.py)
      add_custom_command(OUTPUT ${OUT}/${FAMILY}.td DEPENDS ${ods} ${generator} ${READER}
        COMMAND ${Python_EXECUTABLE} ${generator} ${ods} ${OUT}/${FAMILY}.td)
      install(FILES ${ods} DESTINATION ${BUILT}/schemas/${DIALECT})
      set(ods ${OUT}/${FAMILY}.td)
    endif()
    tablegen(${FAMILY}.decls.inc ${ods} -gen-op-decls)
    tablegen(${FAMILY}.defs.inc ${ods} -gen-op-defs)
    configure_file(Family.cpp.in ${FAMILY}.cpp @ONLY)
    list(APPEND SOURCES ${OUT}/${FAMILY}.cpp)
    list(APPEND all_ods ${ods})
  endforeach()

  list(JOIN all_ods "\"\ninclude \"" includes)
  file(CONFIGURE OUTPUT ${DIALECT}.td CONTENT "include \"${includes}\"\n")
  set(INCLUDED ${all_ods})
  tablegen(${DIALECT}.py ${OUT}/${DIALECT}.td -gen-python-op-bindings -bind-dialect=${DIALECT})
  unset(INCLUDED)
  install(FILES ${OUT}/${DIALECT}.py DESTINATION ${BUILT})
endforeach()

set(generator ${PROJECT_SOURCE_DIR}/tools/generate_functions.py)
file(GLOB entries pd/*.yaml)
add_custom_command(OUTPUT ${OUT}/functions.py DEPENDS ${entries} ${generator} ${READER}
  COMMAND ${Python_EXECUTABLE} ${generator} ${HERE}/pd ${OUT}/functions.py)
add_custom_target(functions ALL DEPENDS ${OUT}/functions.py)
install(FILES ${OUT}/functions.py DESTINATION ${BUILT})

add_library(pir_dialects MODULE Dialects.cpp Dist.cpp Passes.cpp ${SOURCES} ${GENERATED})
target_include_directories(pir_dialects PRIVATE ${HERE})
target_include_directories(pir_dialects SYSTEM PRIVATE
  ${OUT} ${WHEELS}/mlir/include ${WHEELS}/llvm/include)
target_precompile_headers(pir_dialects PRIVATE Dialects.h)
# As the wheels were built: assertions on, RTTI off. Optimising would only slow the build.
target_compile_options(pir_dialects PRIVATE -O0 -UNDEBUG -fno-rtti -fno-exceptions)
# The bindings' copy of MLIR comes first: a second one would duplicate type ids.
# Binding its own functions at link time spares each import over 100,000 symbol lookups.
target_link_libraries(pir_dialects PRIVATE -Wl,-z,defs -Wl,-Bsymbolic-functions -s
  ${WHEELS}/mlir/_mlir_libs/libMLIRPythonCAPI.so ${WHEELS}/llvm/lib/libLLVM.so)
foreach(name OptLib Debug Observers PluginsLib RemarkStreamer Pass IR Support)
  target_link_libraries(pir_dialects PRIVATE ${WHEELS}/mlir/lib/libMLIR${name}.a)
endforeach()
find_package(Threads REQUIRED)  # a library of its own before glibc 2.34
target_link_libraries(pir_dialects PRIVATE Threads::Threads)
set_target_properties(pir_dialects PROPERTIES SKIP_BUILD_RPATH ON)

install(TARGETS pir_dialects DESTINATION ${BUILT})
install(FILES _ods_common.py DESTINATION ${BUILT})
