# `cmake --install`: the command, both libraries, the header, their descriptions for pkg-config and
# CMake, the manual page and shell completion.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set_target_properties(shapwise_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
                      EXPORT_NAME shapwise)
# The pool's threads run the library's code for as long as the process lives, even after dlclose.
if(NOT APPLE AND NOT WIN32)
    target_link_options(shapwise_shared PRIVATE LINKER:-z,nodelete)
endif()
set_target_properties(shapwise_static PROPERTIES EXPORT_NAME static)
install(TARGETS shapwise)
install(TARGETS shapwise_shared shapwise_static EXPORT shapwise
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES include/shapwise.h TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/shapwise)
install(EXPORT shapwise NAMESPACE shapwise:: FILE targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(shapwise-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/shapwise-config.cmake ${PROJECT_BINARY_DIR}/shapwise-config-version.cmake
        DESTINATION ${package_folder})

# Relative to the file itself, so that `--prefix` may be chosen at install time.
file(RELATIVE_PATH to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/shapwise.pc.in shapwise.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/shapwise.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The command writes these from its own tables.
if(NOT CMAKE_CROSSCOMPILING)
    add_custom_command(TARGET shapwise POST_BUILD
                       COMMAND shapwise --manual > shapwise.1
                       COMMAND shapwise --completion > shapwise.bash)
    install(FILES ${PROJECT_BINARY_DIR}/shapwise.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
    install(FILES ${PROJECT_BINARY_DIR}/shapwise.bash RENAME shapwise
            DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endif()
