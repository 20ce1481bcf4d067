# A toolchain file: this machine's compiler, over the headers and libraries of glibc 2.28 alone.
# `scripts/python-env wheel-tools` installs those.

file(GLOB CMAKE_SYSROOT ${CMAKE_CURRENT_LIST_DIR}/../build/wheel-tools/*-conda-linux-gnu/sysroot)
if(NOT CMAKE_SYSROOT)
    message(FATAL_ERROR "glibc 2.28 is missing; run `scripts/python-env wheel-tools`")
endif()
get_filename_component(CMAKE_SYSROOT ${CMAKE_SYSROOT} REALPATH)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)

# GCC would look beside itself first, and find this machine's C library.
foreach(kind EXE SHARED MODULE)
    set(CMAKE_${kind}_LINKER_FLAGS_INIT "-B${CMAKE_SYSROOT}/usr/lib64 -L${CMAKE_SYSROOT}/usr/lib64")
endforeach()
