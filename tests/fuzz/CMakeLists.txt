add_custom_target(fuzzers)
sources_in(programs .)
foreach(source ${programs})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE config -fsanitize=fuzzer)
    set_target_properties(${name} PROPERTIES BUILD_RPATH "$ORIGIN/../..") # for the MATLAB module
    add_dependencies(fuzzers ${name})
endforeach()

# Checking the search's kernels would take most of the build's time. The tests do it.
foreach(variant portable avx2 avx512)
    if(TARGET kernels_${variant})
        target_compile_options(kernels_${variant} PRIVATE -g0 -fno-sanitize=all)
    endif()
endforeach()
