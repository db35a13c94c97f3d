// The page and its chart library, embedded by the assembler from the paths that the build gives.
asm(".pushsection .rodata\n"
    "xhs_style: .incbin \"" XHS_REPORT_FOLDER
    "/page.css\"\n.byte 0\n"
    "xhs_script: .incbin \"" XHS_REPORT_FOLDER
    "/page.js\"\n.byte 0\n"
    "xhs_charts: .incbin \"" XHS_PLOTLY
    "\"\n.byte 0\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const char xhs_style[], xhs_script[], xhs_charts[];

namespace xhs::tools {

extern const char* const kReportStyle = xhs_style;
extern const char* const kReportScript = xhs_script;
extern const char* const kReportCharts = xhs_charts;

}  // namespace xhs::tools
