# 64-bit Windows with Debian's mingw-w64, and its programs under Wine.

set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc)
set(CMAKE_CROSSCOMPILING_EMULATOR ${CMAKE_CURRENT_LIST_DIR}/../../scripts/wine)
set(CMAKE_FIND_ROOT_PATH /usr/x86_64-w64-mingw32)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)

# This compiler has the UCRT, but would choose msvcrt.dll.
set(CMAKE_C_FLAGS_INIT -D_UCRT)
set(CMAKE_C_STANDARD_LIBRARIES
    "-nodefaultlibs -Wl,--start-group -lmingw32 -lgcc -lgcc_eh -lmingwex -lucrt -lkernel32 -Wl,--end-group"
    CACHE STRING "")
