# The C code of the Python package, which loads it with ctypes and so needs no Python to build.
add_library(predictor MODULE predictor.c)
target_link_libraries(predictor PRIVATE search PkgConfig::openblas)
target_link_options(predictor PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)
set(package ${CMAKE_CURRENT_BINARY_DIR}/nas_search)
set_target_properties(predictor PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${package}/lib)

if(SKBUILD)
    install(TARGETS predictor DESTINATION lib)
else()
    # Links complete the package as a wheel has it, for use with PYTHONPATH=build/python.
    file(MAKE_DIRECTORY ${package}/bin)
    file(CREATE_LINK ${PROJECT_BINARY_DIR}/nas ${package}/bin/nas SYMBOLIC)
    file(GLOB modules CONFIGURE_DEPENDS nas_search/*.py)
    foreach(module ${modules})
        get_filename_component(name ${module} NAME)
        file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
    endforeach()
endif()
