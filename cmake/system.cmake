# What the build has to know of the system. Sets SHAPWISE_EXPORT, which marks a public function.

# Keeps the files of this system's folder, and drops the other's.
function(shapwise_select_system list_name)
    if(WIN32)
        list(FILTER ${list_name} EXCLUDE REGEX "/posix/[^/]*$")
    else()
        list(FILTER ${list_name} EXCLUDE REGEX "/windows/[^/]*$")
    endif()
    set(${list_name} ${${list_name}} PARENT_SCOPE)
endfunction()

set(SHAPWISE_EXPORT "__attribute__((visibility(\"default\")))")
