# Defines ceedrs::ceedrs, the shared library, and ceedrs::static.
if(TARGET ceedrs::ceedrs)
  return()
endif()
get_filename_component(_ceedrs_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(ceedrs::ceedrs SHARED IMPORTED)
set_target_properties(ceedrs::ceedrs PROPERTIES
  IMPORTED_LOCATION "${_ceedrs_prefix}/lib/libceedrs.so.@ABI@"
  IMPORTED_SONAME "libceedrs.so.@ABI@"
  INTERFACE_INCLUDE_DIRECTORIES "${_ceedrs_prefix}/include")

add_library(ceedrs::static STATIC IMPORTED)
set_target_properties(ceedrs::static PROPERTIES
  IMPORTED_LOCATION "${_ceedrs_prefix}/lib/libceedrs.a"
  INTERFACE_INCLUDE_DIRECTORIES "${_ceedrs_prefix}/include"
  INTERFACE_LINK_LIBRARIES "pthread;dl;m;rt")

unset(_ceedrs_prefix)
