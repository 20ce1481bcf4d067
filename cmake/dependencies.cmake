# Sets SHAPWISE_DEPENDENCIES and SHAPWISE_LINK_FLAGS, or stops and names what is missing.

find_package(Threads REQUIRED)
set(SHAPWISE_DEPENDENCIES Threads::Threads m)
set(missing "")

macro(shapwise_depend name header debian_package)
    find_path(${name}_INCLUDE_DIR ${header})
    find_library(${name}_LIBRARY ${name})
    if(${name}_INCLUDE_DIR AND ${name}_LIBRARY)
        include_directories(SYSTEM ${${name}_INCLUDE_DIR})
        list(APPEND SHAPWISE_DEPENDENCIES ${${name}_LIBRARY})
        string(APPEND SHAPWISE_LINK_FLAGS " -l${name}")
    else()
        string(APPEND missing " ${debian_package}")
    endif()
endmacro()

shapwise_depend(json-c json-c/json.h libjson-c-dev)
shapwise_depend(utf8proc utf8proc.h libutf8proc-dev)
shapwise_depend(pcre2-8 pcre2.h libpcre2-dev)

if(missing)
    message(FATAL_ERROR "shapwise needs libraries that are not installed. On Debian or Ubuntu run\n"
                        "  sudo apt-get install${missing}\n"
                        "Elsewhere, install the same libraries with their headers.")
endif()

# Only downloads need these two.
if(SHAPWISE_HUB)
    shapwise_depend(curl curl/curl.h libcurl4-openssl-dev)
    shapwise_depend(crypto openssl/evp.h libssl-dev)
endif()
if(missing)
    message(WARNING "This build will not download models. For that, install${missing}")
endif()
if(missing OR NOT SHAPWISE_HUB)
    add_compile_definitions(SW_WITHOUT_HUB)
endif()
