cmake_minimum_required(VERSION 3.18)
project(nas VERSION 0.1.0 LANGUAGES C)

option(NAS_CUDA "Build the CUDA module, if the CUDA Toolkit and cuDNN are installed" ON)
option(NAS_MPI "Build the MPI module, if Open MPI is installed" ON)
option(NAS_TESTS "Build the tests" OFF)
option(NAS_WERROR "Treat compiler warnings as errors" OFF)
option(NAS_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(NAS_FUZZ "Build the libFuzzer targets; needs Clang" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_program(CMAKE_C_COMPILER_LAUNCHER ccache)
if(NOT CMAKE_C_COMPILER_LAUNCHER)
    set(CMAKE_C_COMPILER_LAUNCHER "")
endif()
set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_C_COMPILER_LAUNCHER})
set(CMAKE_CUDA_COMPILER_LAUNCHER ${CMAKE_C_COMPILER_LAUNCHER})

set(package_name nas-search) # Debian has an unrelated nas
if(NOT CMAKE_INSTALL_DOCDIR)
    set(CMAKE_INSTALL_DOCDIR share/doc/${package_name})
endif()
include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/generated.cmake)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE)
# Kernels and table rows share signatures and leave fields at zero, hence the two exceptions.
set(warnings -Wall -Wextra -Wshadow -Wvla -Wno-unused-parameter -Wno-missing-field-initializers
             $<$<BOOL:${NAS_WERROR}>:-Werror>)
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${warnings}>"
                    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")
if(NAS_FUZZ)
    add_compile_options(-gline-tables-only -fsanitize=fuzzer-no-link)
    # An endless loop must be refused before it reaches the fuzzer's limit on an allocation.
    set_source_files_properties(nn/onnx/rules_control.c
                                PROPERTIES COMPILE_DEFINITIONS MAX_UNROLLED_NODES=4096)
endif()
if(NAS_SANITIZE OR NAS_FUZZ)
    add_compile_options(
        "$<$<COMPILE_LANGUAGE:C,CXX>:-fsanitize=address,undefined;-fno-sanitize-recover=all>")
    # ASan wraps dlopen, which then finds the modules by an RPATH, but not by a RUNPATH.
    add_link_options(-fsanitize=address,undefined LINKER:--disable-new-dtags)
endif()

# Every C file in the named folders, not below them.
function(sources_in variable)
    list(TRANSFORM ARGN APPEND /*.c)
    file(GLOB found CONFIGURE_DEPENDS ${ARGN})
    set(${variable} ${found} PARENT_SCOPE)
endfunction()

sources_in(sources base)
add_library(base STATIC ${sources})
target_link_libraries(base PUBLIC PkgConfig::libcjson m PRIVATE ${UNISTRING_LIBRARY})

sources_in(sources nn nn/ops nn/cpu nn/cpu/general nn/cuda nn/onnx)
add_library(nn STATIC ${sources})
target_link_libraries(nn PUBLIC base onnx_proto PkgConfig::libxxhash
                      PRIVATE PkgConfig::openblas Threads::Threads ${CMAKE_DL_LIBS})

# The kernels are compiled once for each instruction set, and nn/cpu/cpu.c chooses at run time.
function(add_kernels variant)
    sources_in(sources nn/cpu/kernels)
    add_library(kernels_${variant} OBJECT ${sources})
    target_compile_definitions(kernels_${variant} PRIVATE CPU_VARIANT=${variant})
    target_compile_options(kernels_${variant} PRIVATE
                           -fopenmp-simd -ffp-contract=fast -fno-math-errno -fno-trapping-math ${ARGN})
    target_link_libraries(kernels_${variant} PRIVATE PkgConfig::openblas)
    target_sources(nn PRIVATE $<TARGET_OBJECTS:kernels_${variant}>)
endfunction()
add_kernels(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    add_kernels(avx2 -mavx2 -mfma)
    add_kernels(avx512 -mavx512f -mfma -mprefer-vector-width=512)
endif()

include(cmake/cuda.cmake)

sources_in(sources search/codegen search/data search/data/formats search/data/io search/data/reader
                   search/data/recording search/data/table search/experiment search/firmware
                   search/folder search/model search/run search/schedule search/shrink search/space
                   search/space/candidates search/task search/train search/workers)
add_library(search STATIC ${sources})
target_link_libraries(search PUBLIC nn PkgConfig::libzip PkgConfig::zlib
                      PRIVATE embedded_digits embedded_c_prelude embedded_c_float32 embedded_c_int8
                              embedded_torch_layers embedded_sketch ${CSV_LIBRARY}
                              PkgConfig::libexif PkgConfig::libjpeg PkgConfig::libpng PkgConfig::samplerate
                              PkgConfig::sndfile Threads::Threads ${CMAKE_DL_LIBS})

sources_in(sources cli/config)
add_library(config STATIC ${sources})
target_link_libraries(config PUBLIC search PRIVATE PkgConfig::yaml-0.1)

sources_in(sources cli cli/commands cli/help cli/output cli/report)
add_executable(nas ${sources})
target_compile_definitions(nas PRIVATE NAS_VERSION="${PROJECT_VERSION}")
target_link_libraries(nas PRIVATE config embedded_style ${CSV_LIBRARY})

# A module, which nas loads only under mpirun or srun.
if(NAS_MPI AND ompi-c_FOUND)
    add_library(nas-mpi MODULE mpi/module.c)
    target_link_libraries(nas-mpi PRIVATE PkgConfig::ompi-c)
    set_target_properties(nas-mpi PROPERTIES PREFIX "")
    add_dependencies(nas nas-mpi)
    install(TARGETS nas-mpi DESTINATION ${CMAKE_INSTALL_LIBDIR}/nas)
endif()

# A module, which nas loads only to read a MATLAB file.
if(matio_FOUND)
    add_library(nas-matlab MODULE matlab/module.c)
    target_link_libraries(nas-matlab PRIVATE PkgConfig::matio)
    set_target_properties(nas-matlab PROPERTIES PREFIX "")
    add_dependencies(search nas-matlab)
    install(TARGETS nas-matlab DESTINATION ${CMAKE_INSTALL_LIBDIR}/nas)
endif()

install(TARGETS nas)
if(SKBUILD OR NAS_TESTS)
    add_subdirectory(python)
endif()
if(NOT SKBUILD) # pip installs only the program and the Python package
    add_subdirectory(lib)
    include(cmake/package.cmake)
endif()

if(NAS_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
if(NAS_FUZZ)
    add_subdirectory(tests/fuzz)
endif()
