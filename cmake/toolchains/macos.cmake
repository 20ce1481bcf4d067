# macOS with `zig cc`, which carries the headers of its C library. ZIG names the program, and ARCH
# is aarch64 or x86_64.

set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR ${ARCH})
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ZIG ARCH)
set(CMAKE_C_COMPILER ${ZIG} cc -target ${ARCH}-macos.11.0)
# Only what a Mac has: no support code of zig's, and none of the checks that it adds by default.
set(CMAKE_C_FLAGS_INIT "-rtlib=none -fno-sanitize=undefined -Wno-unused-command-line-argument")
set(CMAKE_C_ARCHIVE_CREATE "${ZIG} ar qcs <TARGET> <OBJECTS>")
set(CMAKE_C_ARCHIVE_FINISH "")
set(CMAKE_INSTALL_NAME_TOOL false) # CMake asks for it, but only installing would run it
set(CMAKE_FIND_ROOT_PATH ${CMAKE_CURRENT_LIST_DIR}/macos)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)

# zig has iconv's header, but no description of the library that every Mac has.
set(CMAKE_EXE_LINKER_FLAGS_INIT -L${CMAKE_FIND_ROOT_PATH})
set(CMAKE_SHARED_LINKER_FLAGS_INIT -L${CMAKE_FIND_ROOT_PATH})
