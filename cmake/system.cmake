# What the build has to know of the system. Sets SHAPWISE_SYSTEM_LIBRARIES, the same as flags for
# pkg-config in SHAPWISE_SYSTEM_FLAGS, and SHAPWISE_EXPORT, which marks a public function.

# Keeps the files of this system's folder, and drops the other's.
function(shapwise_select_system list_name)
    if(WIN32)
        list(FILTER ${list_name} EXCLUDE REGEX "/posix/[^/]*$")
    else()
        list(FILTER ${list_name} EXCLUDE REGEX "/windows/[^/]*$")
    endif()
    set(${list_name} ${${list_name}} PARENT_SCOPE)
endfunction()

# mingw-w64 may bring exp, log and the rest in x87 code, whose precision differs between the first
# thread and the others, and so results would. An import library takes them from the UCRT.
function(shapwise_prefer_ucrt_math)
    set(names acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf erfc exp exp2 expm1 fma
        lgamma log log10 log1p log2 pow sin sinh sqrt tan tanh tgamma)
    list(TRANSFORM names REPLACE ".+" "\\0\n\\0f\n")
    file(WRITE ${PROJECT_BINARY_DIR}/math.def
         "LIBRARY api-ms-win-crt-math-l1-1-0.dll\nEXPORTS\nhypot\n" ${names})
    execute_process(COMMAND ${CMAKE_DLLTOOL} -m i386:x86-64 -d math.def -l libucrt_math.a
                    WORKING_DIRECTORY ${PROJECT_BINARY_DIR} COMMAND_ERROR_IS_FATAL ANY)
    set(SHAPWISE_SYSTEM_LIBRARIES ${SHAPWISE_SYSTEM_LIBRARIES}
        $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/libucrt_math.a> PARENT_SCOPE)
    add_compile_options(-fno-builtin-sin -fno-builtin-cos) # a pair would become mingw's sincos
endfunction()

# The kernels are written in the vector extensions of these two.
if(MSVC OR NOT CMAKE_C_COMPILER_ID MATCHES "GNU|Clang|IntelLLVM" OR (WIN32 AND NOT MINGW))
    message(FATAL_ERROR "shapwise needs GCC or Clang, and ${CMAKE_C_COMPILER} will not do. On "
                        "Windows, install mingw-w64 (such as MSYS2's UCRT64 gcc, or llvm-mingw), "
                        "put it in PATH, and set CC=gcc and CMAKE_GENERATOR=Ninja.")
endif()
if(NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
    message(FATAL_ERROR "shapwise needs a 64-bit system, and a compiler for it.")
endif()

if(WIN32)
    include(CheckSymbolExists)
    check_symbol_exists(_UCRT stdio.h SHAPWISE_UCRT)
    if(NOT SHAPWISE_UCRT)
        message(FATAL_ERROR "${CMAKE_C_COMPILER} builds for the old msvcrt.dll. shapwise needs a "
                            "mingw-w64 for the UCRT, which Python uses too: MSYS2's UCRT64 gcc, "
                            "or llvm-mingw. On Debian, use cmake/toolchains/windows.cmake.")
    endif()
    set(SHAPWISE_EXPORT "__declspec(dllexport)")
    set(SHAPWISE_SYSTEM_LIBRARIES advapi32) # for json-c's random seed
    set(SHAPWISE_SYSTEM_FLAGS -ladvapi32)
    if(CMAKE_SYSTEM_PROCESSOR MATCHES "AMD64|x86_64")
        shapwise_prefer_ucrt_math()
    endif()
    add_compile_definitions(_WIN32_WINNT=0x0A00 _FILE_OFFSET_BITS=64)
    # No library of the compiler's has to be installed, and the stack is as large as elsewhere.
    add_link_options(-static LINKER:--stack,8388608)
    # GCC cannot align the stack beyond 16 bytes here, yet spills vectors as if it had (bug 54412).
    if(CMAKE_C_COMPILER_ID STREQUAL GNU)
        add_compile_options(-Wa,-muse-unaligned-vector-move)
    endif()
else()
    find_package(Threads REQUIRED)
    set(SHAPWISE_EXPORT "__attribute__((visibility(\"default\")))")
    set(SHAPWISE_SYSTEM_LIBRARIES Threads::Threads m)
    set(SHAPWISE_SYSTEM_FLAGS "-lm -ldl -pthread")
    if(APPLE)
        list(APPEND SHAPWISE_SYSTEM_LIBRARIES iconv)
        string(APPEND SHAPWISE_SYSTEM_FLAGS " -liconv")
    endif()
endif()
