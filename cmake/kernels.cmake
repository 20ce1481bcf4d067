# A kernel file's name ends in its instruction set, and only that file gets the flags for it.
# Other processors, and SHAPWISE_PORTABLE, build the portable kernels alone. SHAPWISE_KERNEL_FLAGS
# lets a quick build of the rest have its kernels as they are released.

function(shapwise_select_kernels list_name)
    set(files ${${list_name}})
    set(avx2 -mavx2 -mfma -mf16c)
    set(avx512 ${avx2} -mavx512f -mavx512vl -mavx512bw -mavx512dq)
    set(built scalar)
    if(SHAPWISE_PORTABLE)
    elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
        list(APPEND built avx2 avx512)
    elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64|ARM64")
        list(APPEND built dotprod)
        if(CMAKE_C_COMPILER_ID STREQUAL GNU)
            # Its first scheduler hoists a whole block's loads, and then spills the tile.
            set(scalar -fno-schedule-insns)
        endif()
        if(NOT APPLE) # whose processors all have it
            set(dotprod ${scalar} -march=armv8.2-a+dotprod)
        endif()
    endif()
    foreach(file ${files})
        if(NOT file MATCHES "/(scalar|dotprod|avx2|avx512)\\.c$")
        elseif(CMAKE_MATCH_1 IN_LIST built)
            set_property(SOURCE ${file} APPEND PROPERTY COMPILE_OPTIONS ${${CMAKE_MATCH_1}}
                         ${SHAPWISE_KERNEL_FLAGS})
        else()
            list(REMOVE_ITEM files ${file})
        endif()
    endforeach()
    set(${list_name} ${files} PARENT_SCOPE)
endfunction()
