# The Python package's extension. It keeps to the stable ABI, so one build serves Python 3.11 and
# every later version. Outside a wheel it lands in python/shapwise, ready to import.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

file(GLOB extension_sources CONFIGURE_DEPENDS python/native/*.c)
add_library(shapwise_python MODULE ${extension_sources} $<TARGET_OBJECTS:shapwise_objects>)
target_include_directories(shapwise_python PRIVATE include src)
target_compile_definitions(shapwise_python PRIVATE Py_LIMITED_API=0x030B0000)
target_link_libraries(shapwise_python PRIVATE Python::Module ${SHAPWISE_DEPENDENCIES})
set_target_properties(shapwise_python PROPERTIES OUTPUT_NAME _native PREFIX "" SUFFIX .abi3.so)

if(SKBUILD)
    install(TARGETS shapwise_python DESTINATION shapwise COMPONENT python)
    install(TARGETS shapwise DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
else()
    set_target_properties(shapwise_python PROPERTIES
                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_SOURCE_DIR}/python/shapwise)
endif()
