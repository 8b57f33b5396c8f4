/* The page's frame, and its running text. */
#include "cli/report/writing.h"

/* The page's policy admits this sheet by its hash, and nothing else. After a change here,
 * tests/cli/test_report.py gives the new hash. */
#define STYLE_HASH "sha256-g2rBVeV/nnzn9r7/+KbzOYtivXuDRYA8DfTdDeEkUxI="
static const char style_sheet[] =
    ":root{color-scheme:light dark;--paper:#fff;--ink:#1f2328;--faint:#59636e;--rule:#d1d9e0;"
    "--tint:#64809c16;--old:#cfe6fa;--new:#ffdca3}\n"
    "@media(prefers-color-scheme:dark){:root{--paper:#0d1117;--ink:#e6edf3;--faint:#9ba5b0;"
    "--rule:#3d444d;--old:#12456b;--new:#6b4300}}\n"
    "body{max-width:62rem;margin:0 auto;padding:1rem;background:var(--paper);color:var(--ink);"
    "font:1rem/1.5 system-ui,sans-serif;overflow-wrap:break-word;-webkit-text-size-adjust:100%}\n"
    "h1,h2{line-height:1.25}\n"
    "h1{font-size:1.6rem}\n"
    "h2{font-size:1.2rem;margin-top:2.2rem;padding-bottom:.3rem;"
    "border-bottom:1px solid var(--rule)}\n"
    "p{max-width:48rem}\n"
    "code{padding:0 .15em;border:1px solid var(--faint);border-radius:3px;font-size:.8em;"
    "unicode-bidi:isolate;direction:ltr}\n"
    "small,figcaption,details,footer{color:var(--faint);font-size:.85rem}\n"
    /* A shadow shows at the side where there is more to scroll to. */
    ".table{width:fit-content;max-width:100%;margin:1rem 0;overflow-x:auto;background:"
    "linear-gradient(to left,var(--paper) 50%,transparent) right/2rem 100% no-repeat local,"
    "linear-gradient(to left,#8888,transparent) right/.8rem 100% no-repeat scroll}\n"
    "table{border-collapse:collapse;font-size:.9rem;line-height:1.35;"
    "font-variant-numeric:tabular-nums}\n"
    "th,td{padding:.35rem .6rem;text-align:left;vertical-align:top;overflow:hidden}\n"
    "th{border-bottom:1px solid var(--faint);vertical-align:bottom}\n"
    "tbody tr:nth-child(even){background:var(--tint)}\n"
    ".number{text-align:right}\n"
    "td{white-space:nowrap}\n"
    "td.prose{min-width:11rem;max-width:30rem;white-space:normal}\n"
    "td small{display:block;font-size:.85em}\n"
    "svg{width:100%;max-width:29rem;height:auto;margin:.5rem 1rem .5rem 0;vertical-align:top;"
    "color:var(--ink)}\n"
    "figure{max-width:48rem;margin:1rem 0;padding:.6rem .8rem;border-radius:6px;"
    "background:var(--tint);overflow:hidden}\n"
    "figure p{margin:.3rem 0;white-space:pre-wrap;overflow:hidden}\n"
    "figure p+p{padding-top:.3rem;border-top:1px solid var(--rule)}\n"
    "del,ins{border-radius:3px}\n"
    "del{background:var(--old);text-decoration:underline dotted}\n"
    "ins{background:var(--new)}\n"
    "details,footer{margin-top:2rem}\n"
    "@media(max-width:32rem){table{font-size:.8rem}th,td{padding:.3rem}svg{margin-right:0}}\n";

static void put_element(report *r, const char *tag, const char *text)
{
    put(&r->html, "<%s>", tag);
    put_prose(&r->html, str_of(text));
    put(&r->html, "</%s>\n", tag);
}

static void put_underlined(page *p, const char *text, char rule)
{
    const size_t columns = put_visible(p, str_of(text));
    put(p, "\n");
    for (size_t i = 0; i < columns && i < 80; i++)
        put(p, "%c", rule);
    put(p, "\n");
}

void report_begin(report *r, const options *o, const char *title)
{
    *r = (report){.options = o};
    put(&r->html,
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
        "style-src '" STYLE_HASH "'; base-uri 'none'; form-action 'none'\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<style>%s</style>\n<title>",
        style_sheet);
    put_markup(&r->html, str_of(title));
    put(&r->html, "</title>\n</head>\n<body>\n");
    put_element(r, "h1", title);
    put_underlined(&r->text, title, '=');
}

void report_free(report *r)
{
    page_free(&r->text);
    page_free(&r->html);
    array_free(&r->cells);
    array_free(&r->plots);
    arena_free(&r->memory);
}

void report_heading(report *r, const char *format, ...)
{
    FORMATTED(text, r, format);
    put_element(r, "h2", text);
    r->heading = text;
}

void begin_text_block(report *r)
{
    if (r->heading) {
        put(&r->text, "\n");
        put_underlined(&r->text, r->heading, '-');
    }
    r->heading = nullptr;
    put(&r->text, "\n");
}

void report_paragraph(report *r, const char *format, ...)
{
    FORMATTED(text, r, format);
    put_element(r, "p", text);

    page visible = {};
    put_visible(&visible, str_of(text));
    begin_text_block(r);
    if (page_check(&visible, failure_of(r)))
        put_wrapped(&r->text, buffer_str(&visible.text).data, 0);
    page_free(&visible);
}

void report_origin(report *r, const page *run)
{
    page_check(run, failure_of(r));
    put(&r->html, "<details><summary>Options and fingerprints</summary>{");
    put_prose(&r->html, buffer_str(&run->text));
    put(&r->html, "}</details>\n");
}
