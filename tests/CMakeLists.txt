set(NAS_SHARED_DIR "" CACHE PATH "A folder of outside data sets; tests that need it skip without it")
set(NAS_PYTHON "" CACHE FILEPATH "A Python with tests/requirements.txt; its tests skip without it")

sources_in(sources support)
add_library(support STATIC ${sources})
target_link_libraries(support PUBLIC config PkgConfig::cmocka)

sources_in(programs unit)
foreach(source ${programs})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE support)
    add_test(NAME ${name} COMMAND ${name})
endforeach()

target_compile_definitions(test_methods PRIVATE CONFIGS="${PROJECT_SOURCE_DIR}/configs")
target_compile_definitions(test_allocation PRIVATE CONFIGS="${PROJECT_SOURCE_DIR}/configs"
                           $<$<BOOL:${NAS_SANITIZE}>:NAS_SANITIZE>)

add_subdirectory(library)

# Only compiled, for the warnings and the linter. scripts/fuzz links them, with Clang.
sources_in(sources fuzz)
add_library(fuzz_targets OBJECT ${sources})
target_link_libraries(fuzz_targets PRIVATE config)

add_executable(probe probe.c)
target_link_libraries(probe PRIVATE config)
add_executable(dump dump.c)
target_link_libraries(dump PRIVATE config)
set_target_properties(dump PROPERTIES BUILD_RPATH "$ORIGIN/..") # for the MATLAB module
add_executable(turns turns.c)
target_link_libraries(turns PRIVATE search)
add_executable(branching branching.c)
target_link_libraries(branching PRIVATE config)
add_executable(gradients gradients.c)
target_link_libraries(gradients PRIVATE library)

# Preloaded, also into mpirun's ranks, so it must work without a sanitizer's library.
add_library(faults MODULE faults.c)
target_compile_options(faults PRIVATE -fno-sanitize=all)
target_link_options(faults PRIVATE -fno-sanitize=all)

function(skip_test name reason)
    add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "skipped: ${reason}")
    set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "skipped")
endfunction()

if(TARGET cuda_headers)
    enable_language(CXX)
    add_subdirectory(emulator)
    add_subdirectory(gpu)
    set(emulator $<TARGET_FILE_DIR:emulated>)
else()
    skip_test(test_card "no CUDA Toolkit with cuDNN")
endif()

file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
foreach(script ${scripts})
    get_filename_component(name ${script} NAME_WE)
    if(NOT NAS_PYTHON)
        skip_test(${name} "NAS_PYTHON is not set")
    elseif(NAS_SANITIZE AND name MATCHES "^test_(estimators|wheel)$")
        skip_test(${name} "Python cannot load a library that is built with ASan")
    else()
        add_test(NAME ${name}
                 COMMAND ${NAS_PYTHON} -m pytest -q -rs -p no:cacheprovider ${script}
                         --nas=$<TARGET_FILE:nas> --probe=$<TARGET_FILE:probe>
                         --shared=${NAS_SHARED_DIR} --emulator=${emulator})
    endif()
endforeach()
