# Sets SHAPWISE_DEPENDENCIES and SHAPWISE_LINK_FLAGS.

option(SHAPWISE_PINNED "Build the pinned json-c, utf8proc and PCRE2 even if they are installed" OFF)
include(${CMAKE_CURRENT_LIST_DIR}/pinned.cmake)

set(SHAPWISE_DEPENDENCIES ${SHAPWISE_SYSTEM_LIBRARIES})

# Sets `result` to the installed library, or to nothing.
function(shapwise_find result name header)
    find_path(${name}_INCLUDE_DIR ${header})
    find_library(${name}_LIBRARY ${name})
    set(${result} "" PARENT_SCOPE)
    if(${name}_INCLUDE_DIR AND ${name}_LIBRARY)
        include_directories(SYSTEM ${${name}_INCLUDE_DIR})
        set(${result} ${${name}_LIBRARY} PARENT_SCOPE)
    endif()
endfunction()

# Sets `result` to the installed library, or else to its pinned release.
function(shapwise_require result name header pin)
    set(library "")
    if(NOT SHAPWISE_PINNED)
        shapwise_find(library ${name} ${header})
    endif()
    if(library)
        set(SHAPWISE_LINK_FLAGS "${SHAPWISE_LINK_FLAGS} -l${name}" PARENT_SCOPE)
    else()
        cmake_language(CALL pin_${pin})
        set(library $<BUILD_INTERFACE:pinned_${pin}>)
    endif()
    set(${result} ${library} PARENT_SCOPE)
endfunction()

shapwise_require(json_c json-c json-c/json_types.h json_c) # new in 0.14, which we need
shapwise_require(utf8proc utf8proc utf8proc.h utf8proc)
shapwise_require(pcre2 pcre2-8 pcre2.h pcre2)
list(APPEND SHAPWISE_DEPENDENCIES ${json_c} ${utf8proc} ${pcre2})

# Only downloads need these two.
if(SHAPWISE_HUB)
    shapwise_find(curl curl curl/curl.h)
    shapwise_find(crypto crypto openssl/evp.h)
endif()
if(curl AND crypto)
    list(APPEND SHAPWISE_DEPENDENCIES ${curl} ${crypto})
    string(APPEND SHAPWISE_LINK_FLAGS " -lcurl -lcrypto")
else()
    add_compile_definitions(SW_WITHOUT_HUB)
    if(SHAPWISE_HUB AND NOT SKBUILD) # the Python package has huggingface_hub
        message(WARNING "This build will not download models. For that, install libcurl and "
                        "OpenSSL with their headers (libcurl4-openssl-dev and libssl-dev).")
    endif()
endif()
