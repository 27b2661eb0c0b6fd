# Sources that the build writes: ONNX's protobuf messages, and files that the program holds as arrays.
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

get_filename_component(onnx_folder ${ONNX_PROTO} DIRECTORY)
add_custom_command(OUTPUT ${generated}/onnx.pb-c.c ${generated}/onnx.pb-c.h
                   COMMAND ${PROTOC_C} --c_out=${generated} -I${onnx_folder} ${ONNX_PROTO}
                   DEPENDS ${ONNX_PROTO} VERBATIM)
add_library(onnx_proto STATIC ${generated}/onnx.pb-c.c)
target_include_directories(onnx_proto SYSTEM PUBLIC ${generated})
target_link_libraries(onnx_proto PUBLIC PkgConfig::libprotobuf-c)

# The library embedded_NAME, which defines embedded_NAME[], with a NUL after the bytes, and
# embedded_NAME_size.
function(embed name path)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(READ ${path} bytes HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
    file(CONFIGURE OUTPUT ${generated}/${name}.c CONTENT [[
#include <stddef.h>
const unsigned char embedded_@name@[] = {@bytes@0};
const size_t embedded_@name@_size = sizeof embedded_@name@ - 1;
]] @ONLY)
    add_library(embedded_${name} STATIC ${generated}/${name}.c)
endfunction()
embed(digits ${PROJECT_SOURCE_DIR}/configs/data/digits.csv.gz)
embed(style ${PROJECT_SOURCE_DIR}/cli/report/style.css)
embed(c_prelude ${PROJECT_SOURCE_DIR}/search/firmware/layers/prelude.h)
embed(c_float32 ${PROJECT_SOURCE_DIR}/search/firmware/layers/float32.h)
embed(c_int8 ${PROJECT_SOURCE_DIR}/search/firmware/layers/int8.h)
embed(torch_layers ${PROJECT_SOURCE_DIR}/search/codegen/templates/torch_layers.py)
embed(sketch ${PROJECT_SOURCE_DIR}/search/codegen/templates/sketch.ino)
