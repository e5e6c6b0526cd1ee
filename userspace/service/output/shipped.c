// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The files in templates/ are built in, and are installed only for users to copy. */
#include "core/error.h"
#include "output/post.h"

#define TEMPLATES(X) X(alertmanager) X(ntfy) X(ocsf) X(pagerduty) X(slack) X(teams)

#define EMBED(name)                                                                              \
	extern const char bpv_template_##name[];                                                 \
	__asm__(".pushsection .rodata\n.globl bpv_template_" #name "\nbpv_template_" #name ":\n" \
		".incbin \"userspace/service/output/templates/" #name                            \
		".json\"\n.byte 0\n.popsection");
TEMPLATES(EMBED)

#define ROW(name) { #name, bpv_template_##name },
#define WORD(name) " " #name

const char *bpv_shipped_template(const char *name, GError **error)
{
	static const struct {
		const char *name, *text;
	} shipped[] = { TEMPLATES(ROW) };

	for (size_t i = 0; i < G_N_ELEMENTS(shipped); i++)
		if (!g_ascii_strcasecmp(name, shipped[i].name))
			return shipped[i].text;
	g_set_error(error, BPV_ERROR, 0,
		    "give your own as template_file, or choose one of:" TEMPLATES(WORD));
	return NULL;
}
