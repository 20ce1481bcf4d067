# Each tests/fuzz/fuzz_NAME.c is a libFuzzer program. Only the parsers report their coverage, so
# that the search is for new paths through them.

if(NOT CMAKE_C_COMPILER_ID MATCHES Clang OR NOT SHAPWISE_SANITIZE)
    message(FATAL_ERROR "SHAPWISE_FUZZ needs Clang and SHAPWISE_SANITIZE; `make fuzz` sets both")
endif()

file(GLOB_RECURSE parsers CONFIGURE_DEPENDS src/formats/*.c src/tokenizer/*.c src/transformer/*.c
     src/trees/readers/*.c src/trees/forest/*.c src/report/*.c src/api/*.c src/base/json*.c
     src/base/number*.c src/base/utf8.c src/text/players.c src/text/units.c src/core/value.c
     src/tabular/groups.c src/amortized/file*.c src/amortized/encoding.c)
set_property(SOURCE ${parsers} APPEND PROPERTY COMPILE_OPTIONS -fsanitize=fuzzer-no-link)

# Optimising the kernels' unrolled loops under the sanitizers would take most of the build's time.
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS src/kernels/*.c)
set_property(SOURCE ${kernels} APPEND PROPERTY COMPILE_OPTIONS -O0)

file(GLOB fuzzers CONFIGURE_DEPENDS tests/fuzz/fuzz_*.c)
add_library(fuzz_harness OBJECT tests/fuzz/harness.c tests/fuzz/uses.c)
target_include_directories(fuzz_harness PUBLIC src tests)
target_compile_definitions(fuzz_harness PUBLIC "FIXTURES=\"${PROJECT_SOURCE_DIR}/tests/fixtures\"")
target_link_libraries(fuzz_harness PUBLIC shapwise_static)
add_custom_target(fuzzers)

foreach(file ${fuzzers})
    get_filename_component(name ${file} NAME_WE)
    add_executable(${name} ${file})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY bin)
    target_link_libraries(${name} PRIVATE fuzz_harness -fsanitize=fuzzer)
    add_dependencies(fuzzers ${name})
endforeach()
