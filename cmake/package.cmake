# What is installed beside the program, and the Debian package.
install(DIRECTORY configs DESTINATION ${CMAKE_INSTALL_DATADIR}/nas)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md CONTRIBUTING.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})

# The program itself writes these, from the tables that it parses by.
function(install_help topic name folder)
    set(file ${PROJECT_BINARY_DIR}/help/${name})
    add_custom_command(OUTPUT ${file} COMMAND nas help ${topic} > ${file} DEPENDS nas)
    add_custom_target(help_${topic} ALL DEPENDS ${file})
    install(FILES ${file} DESTINATION ${folder})
endfunction()
if(NOT CMAKE_CROSSCOMPILING)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/help)
    install_help(man nas.1 ${CMAKE_INSTALL_MANDIR}/man1)
    install_help(completion nas ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
    install_help(schema config.schema.json ${CMAKE_INSTALL_DATADIR}/nas)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME ${package_name})
set(CPACK_PACKAGE_CONTACT "The nas authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "neural architecture search for signals and images")
set(CPACK_PACKAGE_DESCRIPTION "nas finds a neural network for labelled signals or images, trains it,
and exports it. libnas offers its engine to C programs.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "graphviz, libmatio11, openmpi-bin")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_SOURCE_DIR}/cmake/package_dependencies.cmake)
set(CPACK_NAS_BUILD ${PROJECT_BINARY_DIR})
include(CPack)
