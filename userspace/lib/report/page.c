// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "report/page.h"

static const char style[] =
	"body{font:15px/1.5 system-ui,sans-serif;color:#1c2430;background:#fff;"
	"max-width:960px;margin:2em auto;padding:0 1em;overflow-wrap:anywhere}"
	"h1{font-size:1.6em;margin:0 0 .5em}"
	"h2{font-size:1.15em;margin:2em 0 .5em;padding-top:1em;border-top:1px solid #dde2e8}"
	"a{color:#1d5fb8}ul,ol{padding-left:1.4em}pre{margin:.3em 0 .8em;padding:.5em .7em;background:#f3f5f8;white-space:pre-wrap}"
	"figure{margin:1.4em 0}figure p{margin:0;font-size:.9em}"
	"figcaption{display:flex;flex-wrap:wrap;gap:0 1.2em;font-size:.9em;color:#5a6675}"
	"figcaption b{margin-right:auto;color:#1c2430}"
	"figcaption i{display:inline-block;width:14px;height:8px;margin-right:.4em}"
	"figure>svg{display:block;width:calc(100% - 66px);margin-left:58px;overflow:visible;"
	"font-size:13px}svg path{vector-effect:non-scaling-stroke}"
	".x,.y{fill:#5a6675}.x{text-anchor:middle}.y{text-anchor:end}.cramped{display:none}"
	"table{border-collapse:collapse;width:100%;margin:1em 0}"
	"th,td{text-align:left;vertical-align:top;padding:.3em .7em .3em 0;"
	"border-bottom:1px solid #e9edf1}"
	"th,dt,.quiet{color:#5a6675;font-weight:400}th,.kind{white-space:nowrap}"
	".number{text-align:right;font-variant-numeric:tabular-nums;white-space:nowrap}"
	".time{white-space:nowrap;font-variant-numeric:tabular-nums}"
	".number:not(:last-child){padding-right:1.5em}"
	".facts{display:flex;flex-wrap:wrap;gap:.5em 2.2em;margin:1em 0}"
	"dt{font-size:.85em}dd{margin:0;font-weight:600}"
	".nominal,.anomalous,.inconclusive,.plain{padding:.1em .55em;border-radius:.3em;"
	"font-weight:600;white-space:nowrap}"
	".nominal{color:#14602e;background:#dcf3e3}.anomalous{color:#a31515;background:#fde2e0}"
	".inconclusive{color:#714c00;background:#fdf0c9}.plain{color:#3d4856;background:#e9edf1}"
	"p.anomalous,p.inconclusive,p.plain{white-space:normal;padding:.5em .8em;font-weight:400}"
	"@media(max-width:959px){.roomy{display:none}.cramped{display:inline}}"
	/* On a phone, each row of a table is a paragraph. */
	"@media(max-width:700px){body{margin:1em auto}table,tbody{display:block}"
	"tr{display:flex;flex-wrap:wrap;gap:.15em .7em;padding:.5em 0;border-bottom:1px solid #e9edf1}"
	"thead,td:empty{display:none}td,td.number:not(:last-child){padding:0;border:0}"
	"td.text{flex:1 0 100%;order:1}"
	"td[title]:before{content:attr(title) ' ';color:#5a6675}}";

GString *bpv_page_open(const char *title, const char *policy)
{
	GString *page = g_string_new(NULL);

	g_string_printf(
		page,
		BPV_PAGE_DOCTYPE
		"\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n" BPV_PAGE_GENERATOR "\n"
		"<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"%s\">\n<style>%s</style>\n",
		policy, style);
	bpv_markup(page, "<title>%s</title>\n", title);
	return page;
}

GString *bpv_page_new(const char *title)
{
	GString *page = bpv_page_open(title, BPV_PAGE_POLICY);

	bpv_markup(page, "<h1>%s</h1>\n", title);
	return page;
}

char *bpv_page_finish(GString *page)
{
	g_string_append(page, "<p class=\"quiet\">bpv " BPV_VERSION "</p>\n</html>\n");
	return g_string_free(page, FALSE);
}

void bpv_markup(GString *page, const char *format, ...)
{
	g_autofree char *markup = NULL, *valid = NULL;
	va_list arguments;

	va_start(arguments, format);
	markup = g_markup_vprintf_escaped(format, arguments);
	va_end(arguments);
	/* File names need not be UTF-8. */
	valid = g_utf8_make_valid(markup, -1);
	g_string_append(page, valid);
}
