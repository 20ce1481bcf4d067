# Compiles the page's style and scripts into the library, as src/report/report.h declares them.

# Appends to `code` a string that holds the given files of src/report/page/, in order.
function(shapwise_embed symbol)
    set(bytes "")
    foreach(name ${ARGN})
        set(path ${PROJECT_SOURCE_DIR}/src/report/page/${name})
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
        file(READ ${path} content HEX)
        string(APPEND bytes ${content})
    endforeach()
    string(REGEX REPLACE "(................................)" "\\1\n" bytes ${bytes})
    string(REGEX REPLACE "([0-9a-f][0-9a-f])" "'\\\\x\\1'," bytes ${bytes})
    set(code "${code}const char ${symbol}[] = {\n${bytes}0};\n" PARENT_SCOPE)
endfunction()

function(shapwise_embed_page target)
    set(code "#include \"report/report.h\"\n")
    shapwise_embed(sw_page_style page.css)
    # Only main.js runs anything as it loads, so the others' order is free.
    file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src/report/page
         src/report/page/*.js)
    list(REMOVE_ITEM scripts parts.js main.js)
    shapwise_embed(sw_page_script parts.js ${scripts} main.js)
    file(CONFIGURE OUTPUT page.c CONTENT "${code}" @ONLY)
    target_sources(${target} PRIVATE ${PROJECT_BINARY_DIR}/page.c)
endfunction()
