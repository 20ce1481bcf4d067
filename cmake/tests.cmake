# Each tests/AREA/test_NAME.c is one cmocka program, named AREA_NAME. The other C files of
# tests/ are their shared helpers. Each C file of tests/peers/, bench/ and examples/ is a
# program by itself. All of them may use the library's internals.

shapwise_require(cmocka cmocka cmocka.h cmocka)

file(GLOB_RECURSE programs CONFIGURE_DEPENDS tests/peers/*.c bench/*.c examples/*.c)
file(GLOB_RECURSE tests CONFIGURE_DEPENDS tests/test_*.c)
file(GLOB_RECURSE helpers CONFIGURE_DEPENDS tests/*.c)
file(GLOB fuzzing CONFIGURE_DEPENDS tests/fuzz/*.c)
file(GLOB_RECURSE support CONFIGURE_DEPENDS tests/support/*.c)
list(REMOVE_ITEM helpers ${fuzzing} ${support} ${tests} ${programs})
shapwise_select_system(support)
shapwise_select_system(tests)

add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC src tests)
target_compile_definitions(test_support PUBLIC "FIXTURES=\"${PROJECT_SOURCE_DIR}/tests/fixtures\"")
target_link_libraries(test_support PUBLIC shapwise_static ${cmocka})
if(CMAKE_CROSSCOMPILING) # the native run fails every allocation, and an emulator is slow
    target_compile_definitions(test_support PRIVATE ALLOCATION_STRIDE=13)
else()
    target_compile_definitions(test_support PRIVATE ALLOCATION_STRIDE=1)
endif()
if(WIN32) # cmocka has its formats checked in the dialect of the old C library, which lacks %zu
    target_compile_options(test_support PUBLIC -Wno-format -Wno-format-security -Wno-format-y2k)
endif()

add_library(test_helpers STATIC ${helpers})
target_link_libraries(test_helpers PUBLIC test_support)
# Tests run the 16-lane kernels on generic vectors, whose calling convention GCC remarks on.
target_compile_options(test_helpers PRIVATE -Wno-psabi)

if(CMAKE_CROSSCOMPILING OR WIN32) # only the checks of a native Unix build run them
    set(programs "")
else()
    # Only `make fuzz` links the fuzzers. Compiling them here keeps them in step, and linted.
    add_library(fuzzing OBJECT ${fuzzing})
    target_link_libraries(fuzzing PRIVATE test_helpers)
endif()

foreach(file ${tests} ${programs})
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${file})
    string(REGEX REPLACE "^tests/|posix/|windows/|test_|\\.c$" "" name ${name})
    string(REPLACE "/" "_" name ${name})
    add_executable(${name} ${file})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY bin)
    if(name STREQUAL api_threads) # `make test-threads` builds it alone, and needs no more
        target_link_libraries(${name} PRIVATE test_support)
    else()
        target_link_libraries(${name} PRIVATE test_helpers)
    endif()
    if(file IN_LIST tests)
        add_test(NAME ${name} COMMAND ${name})
    endif()
endforeach()

# Long statistical tests, which touch nothing of the system. Emulated runs leave them out.
set_tests_properties(estimators_bare_games estimators_crossed estimators_draws estimators_failures
                     estimators_interactions estimators_long_games estimators_ranks
                     estimators_recorded_games estimators_recorded_models estimators_rounding
                     estimators_sparse text_reweighting PROPERTIES LABELS slow)

# Each of these would take qemu from a quarter of a minute to several, in floating point above all.
set_property(TEST amortized_explaining amortized_training api_faults api_threads estimators_estimate
             text_baselines text_diagnosis text_method text_precision text_tasks text_windows
             trees_model APPEND PROPERTY LABELS heavy)
