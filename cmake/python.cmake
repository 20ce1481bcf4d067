# The Python package's extension. It keeps to the stable ABI, so one build serves Python 3.11 and
# every later version. Outside a wheel it lands in python/shapwise, ready to import.

# On Windows it links python3.dll, which no version owns. Finding that takes CMake 3.26, or pip.
if(WIN32)
    set(kind SABIModule)
    set(ending .pyd)
else()
    set(kind Module)
    set(ending .abi3.so)
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.${kind})

file(GLOB extension_sources CONFIGURE_DEPENDS python/native/*.c)
add_library(shapwise_python MODULE ${extension_sources} $<TARGET_OBJECTS:shapwise_objects>)
target_include_directories(shapwise_python PRIVATE include src)
target_compile_definitions(shapwise_python PRIVATE Py_LIMITED_API=0x030B0000
                           $<$<BOOL:${WIN32}>:MS_WIN64=>) # which Python sets only for MSVC
target_link_libraries(shapwise_python PRIVATE Python::${kind} ${SHAPWISE_DEPENDENCIES})
set_target_properties(shapwise_python PROPERTIES OUTPUT_NAME _native PREFIX "" SUFFIX ${ending})

if(SKBUILD)
    install(TARGETS shapwise_python DESTINATION shapwise COMPONENT python)
    install(TARGETS shapwise DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
    install(DIRECTORY ${PROJECT_BINARY_DIR}/pinned/licenses DESTINATION ${SKBUILD_METADATA_DIR}
            COMPONENT python OPTIONAL)
else()
    set_target_properties(shapwise_python PROPERTIES
                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_SOURCE_DIR}/python/shapwise)
endif()
