cmake_minimum_required(VERSION 3.24)
project(pir_runtime CXX)

set(ROOT ${CMAKE_CURRENT_SOURCE_DIR}/../..)
set(SOURCE ${ROOT}/python/pir)

add_subdirectory(${SOURCE}/runtime/native native)

install(DIRECTORY ${SOURCE}/runtime ${SOURCE}/inference DESTINATION pir
  FILES_MATCHING PATTERN *.py PATTERN abi.h PATTERN pir.h PATTERN __pycache__ EXCLUDE)
foreach(name __init__ errors)
  install(FILES ${SOURCE}/${name}.py DESTINATION pir)
endforeach()
foreach(name __init__ arrays command config crowding measuring progress run shapes)
  install(FILES ${SOURCE}/cli/${name}.py DESTINATION pir/cli)
endforeach()
install(FILES ${ROOT}/LICENSE DESTINATION ${SKBUILD_METADATA_DIR}/licenses)
