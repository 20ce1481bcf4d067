# A kernel file's name ends in its instruction set, and only that file gets the flags for it.
# Other processors, and SHAPWISE_PORTABLE, build the portable kernels alone.

function(shapwise_select_kernels list_name)
    set(files ${${list_name}})
    if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64" AND NOT SHAPWISE_PORTABLE)
        set(avx2 -mavx2 -mfma -mf16c)
        set(avx512 ${avx2} -mavx512f -mavx512vl -mavx512bw -mavx512dq)
        foreach(file ${files})
            if(file MATCHES "(avx2|avx512)\\.c$")
                set_source_files_properties(${file} PROPERTIES
                                            COMPILE_OPTIONS "${${CMAKE_MATCH_1}}")
            endif()
        endforeach()
    else()
        list(FILTER files EXCLUDE REGEX "(avx2|avx512)\\.c$")
    endif()
    if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64" AND CMAKE_C_COMPILER_ID STREQUAL GNU)
        # Its first scheduler hoists a whole block's loads, and then spills the tile.
        set_source_files_properties(src/kernels/dense/scalar.c src/kernels/dense/dotprod.c
                                    PROPERTIES COMPILE_OPTIONS -fno-schedule-insns)
    endif()
    set(${list_name} ${files} PARENT_SCOPE)
endfunction()
