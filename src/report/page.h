/* The files of page/, which cmake/embed.cmake compiles in. */
#ifndef SW_REPORT_PAGE_H
#define SW_REPORT_PAGE_H

extern const char sw_page_style[], sw_page_script[];

#endif
