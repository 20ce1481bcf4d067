# The releases that are built where a library is not installed. They are Debian 12's, on which the
# tests run. Each pin_NAME() defines the object library pinned_NAME, whose code goes into whatever
# links it directly.
#
# Their own CMake files are not used: CMake 4 refuses them, and their probes of the system take
# longer than the compiling does.

set(SHAPWISE_SOURCES "" CACHE PATH
    "A folder that holds the pinned releases' archives, so that none is downloaded")
if(NOT SHAPWISE_SOURCES) # at each run, since the variable is often set only after a failure
    file(TO_CMAKE_PATH "$ENV{SHAPWISE_SOURCES}" SHAPWISE_SOURCES)
endif()

# Sets `archive` to a file with that hash.
function(pinned_archive name url hash)
    if(SHAPWISE_SOURCES)
        file(GLOB candidates "${SHAPWISE_SOURCES}/*.tar.*")
        set(problem "${SHAPWISE_SOURCES} has no archive with that hash")
    else()
        set(candidates ${PROJECT_BINARY_DIR}/pinned/${name}.download)
        message(STATUS "Downloading ${url}")
        file(DOWNLOAD ${url} ${candidates} STATUS status TLS_VERIFY ON INACTIVITY_TIMEOUT 60)
        list(POP_FRONT status failed problem)
        if(NOT failed)
            set(problem "what was downloaded has another hash")
        endif()
    endif()
    foreach(candidate ${candidates})
        file(SHA256 ${candidate} found)
        if(found STREQUAL hash)
            set(archive ${candidate} PARENT_SCOPE)
            return()
        endif()
    endforeach()
    message(FATAL_ERROR "shapwise needs ${name}, and cannot get\n  ${url}\n  SHA-256 ${hash}\n"
                        "The cause: ${problem}. Install ${name} with its headers, or put that "
                        "archive in a folder and name the folder in SHAPWISE_SOURCES.")
endfunction()

# Sets `root` to the unpacked release.
function(pinned_source name url hash)
    set(folder ${PROJECT_BINARY_DIR}/pinned/${name})
    if(NOT EXISTS ${folder}/${hash})
        pinned_archive(${name} ${url} ${hash})
        file(REMOVE_RECURSE ${folder} ${folder}.new)
        file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${folder}.new)
        file(GLOB top ${folder}.new/*)
        file(RENAME ${top} ${folder})
        file(TOUCH ${folder}/${hash})
    endif()
    set(root ${folder} PARENT_SCOPE)
endfunction()

function(pinned_library name)
    cmake_parse_arguments(PARSE_ARGV 1 the "" "HEADERS;NOTICE" "SOURCES;PUBLIC;PRIVATE")
    list(TRANSFORM the_SOURCES PREPEND ${root}/)
    add_library(pinned_${name} OBJECT ${the_SOURCES})
    set_target_properties(pinned_${name} PROPERTIES C_EXTENSIONS ON)
    target_compile_options(pinned_${name} PRIVATE -w -O2)
    target_compile_definitions(pinned_${name} PRIVATE ${the_PRIVATE})
    # For the whole project, as an installed library's would be.
    include_directories(SYSTEM ${the_HEADERS})
    add_compile_definitions(${the_PUBLIC})
    if(the_NOTICE)
        configure_file(${root}/${the_NOTICE} pinned/licenses/${name}.txt COPYONLY)
    endif()
endfunction()

function(pin_json_c)
    pinned_source(json-c
                  https://github.com/json-c/json-c/archive/refs/tags/json-c-0.16-20220414.tar.gz
                  3ecaeedffd99a60b1262819f9e60d7d983844073abc74e495cb822b251904185)
    set(JSON_C_HAVE_INTTYPES_H 1)
    configure_file(${root}/cmake/json_config.h.in ${root}/json_config.h)
    configure_file(${root}/json.h.cmakein ${root}/json.h @ONLY)
    file(CONFIGURE OUTPUT ${root}/config.h CONTENT "/* See pinned.cmake. */\n")

    set(has STDARG_H LIMITS_H LOCALE_H STRINGS_H UNISTD_H FCNTL_H SYS_STAT_H SYS_TYPES_H OPEN
        REALLOC SNPRINTF STRDUP STRNCASECMP VASPRINTF DECL_ISNAN DECL_ISINF DECL_INFINITY DECL_NAN)
    if(WIN32)
        list(APPEND has SETLOCALE)
        set(system WIN32)
    elseif(APPLE)
        list(APPEND has USELOCALE XLOCALE_H ARC4RANDOM)
    else()
        list(APPEND has USELOCALE ENDIAN_H DEV_RANDOM)
    endif()
    list(TRANSFORM has PREPEND HAVE_)
    pinned_library(json_c HEADERS ${PROJECT_BINARY_DIR}/pinned NOTICE COPYING
                   SOURCES arraylist.c debug.c json_object.c json_object_iterator.c json_tokener.c
                           json_util.c linkhash.c printbuf.c random_seed.c strerror_override.c
                   PRIVATE ${has} ${system} STDC_HEADERS SIZEOF_INT=__SIZEOF_INT__
                           SIZEOF_LONG=__SIZEOF_LONG__ SIZEOF_LONG_LONG=8 SIZEOF_INT64_T=8
                           SIZEOF_SIZE_T=__SIZEOF_SIZE_T__ SIZEOF_SSIZE_T=__SIZEOF_SIZE_T__
                           json_c_strtoll=strtoll json_c_strtoull=strtoull)
endfunction()

function(pin_utf8proc)
    pinned_source(utf8proc https://github.com/JuliaStrings/utf8proc/archive/refs/tags/v2.8.0.tar.gz
                  a0a60a79fe6f6d54e7d411facbfcc867a6e198608f2cd992490e46f04b1bcecc)
    pinned_library(utf8proc HEADERS ${root} NOTICE LICENSE.md SOURCES utf8proc.c
                   PUBLIC UTF8PROC_STATIC)
endfunction()

# As its NON-AUTOTOOLS-BUILD says, but only the parts that compile and match a pattern.
function(pin_pcre2)
    pinned_source(PCRE2
        https://github.com/PCRE2Project/pcre2/releases/download/pcre2-10.42/pcre2-10.42.tar.gz
        c33b418e3b936ee3153de2c61cc638e7e4fe3156022a5c77d0711bcbb9d64f1f)
    configure_file(${root}/src/pcre2.h.generic ${root}/include/pcre2.h COPYONLY)
    configure_file(${root}/src/config.h.generic ${root}/src/config.h COPYONLY)
    configure_file(${root}/src/pcre2_chartables.c.dist ${root}/src/pcre2_chartables.c COPYONLY)

    set(parts auto_possess chartables compile context extuni find_bracket match match_data newline
        ord2utf script_run string_utils study tables ucd valid_utf xclass)
    list(TRANSFORM parts REPLACE ".+" "src/pcre2_\\0.c")
    pinned_library(pcre2 HEADERS ${root}/include NOTICE LICENCE SOURCES ${parts}
                   PUBLIC PCRE2_STATIC
                   PRIVATE HAVE_CONFIG_H HAVE_MEMMOVE SUPPORT_UNICODE PCRE2_CODE_UNIT_WIDTH=8)
    target_compile_options(pinned_pcre2 PRIVATE -O1) # the matcher is one huge function
endfunction()

function(pin_cmocka)
    pinned_source(cmocka https://cmocka.org/files/1.1/cmocka-1.1.5.tar.xz
                  f0ccd8242d55e2fd74b16ba518359151f6f8383ff8aef4976e48393f77bba8b6)
    set(has HAVE_INTTYPES_H HAVE_SIGNAL_H HAVE_STRINGS_H HAVE_GCC_THREAD_LOCAL_STORAGE)
    if(NOT WIN32)
        list(APPEND has HAVE_SIGLONGJMP HAVE_STRSIGNAL)
    endif()
    pinned_library(cmocka HEADERS ${root}/include SOURCES src/cmocka.c PRIVATE ${has})
endfunction()
