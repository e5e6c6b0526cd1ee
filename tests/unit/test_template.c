// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A webhook's templates. The texts here have ' for each ". */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "event/event.h"
#include "output/post.h"

#define PROPERTY_RUNS 500

static struct bpv_post *parse(const char *template, GError **error)
{
	g_autofree char *text = g_strdelimit(g_strdup(template), "'", '"');

	return bpv_post_new(text, strlen(text), error);
}

static json_t *event_with(const char *message)
{
	json_t *event = bpv_event_new(BPV_EVENT_BOOT_ANOMALOUS, "north", "pump", "%s", message);

	json_object_update_new(event, json_pack("{sf sb sn s[{ss}] s{ss ss}}", "score", 2.5,
						"final", false, "mode", "findings", "kind", "level",
						"labels", "owner", "mill", "boot", "old"));
	return event;
}

static void test_templates_give_these_bodies(void **state)
{
	static const char *const cases[][2] = {
		{ "{'a':'{{score}}','b':'{{ score }}!','c':'{{final}}'}",
		  "{'a':2.5,'b':'2.5!','c':false}" },
		{ "{'a':'{{boot}}','b':['{{mode}}',null],'c':'({{boot}})'}",
		  "{'b':[null],'c':'()'}" },
		{ "['{{findings.0.kind}}','{{findings.1.kind}}','{{event.labels.owner}}']",
		  "['level','mill']" },
		{ "['{{title}}','{{labels|lines}}']",
		  "['pump at north: boot.anomalous','owner: mill\\nboot: old']" },
		{ "['{{message|slack}}','{{message|10}}','{{message|11}}','{{message|14}}']",
		  "['&lt;a&amp;b&gt; é {{id}}','<a&b> ...','<a&b> é...','<a&b> é {{...']" },
		{ "'{{message}}'", "'<a&b> é {{id}}'" },
		{ "[{'$if':'link','a':1},{'$if':'final','b':1},{'$if':'score','c':1}]",
		  "[{'c':1}]" },
		{ "[{'$switch':'severity','critical':5},{'$switch':'final','false':'early'},"
		  "{'$switch':'boot','$default':0},{'$switch':'device','fan':1}]",
		  "[5,'early',0]" },
		{ "{'$merge':'labels','boot':'{{boot}}','$$a':1}", "{'owner':'mill','$a':1}" },
		{ "\xef\xbb\xbf{'$body':[1],\r\n'$comment':'{{'}", "[1]" },
		{ "{'$headers':{'Content-Type':'application/x-www-form-urlencoded'},"
		  "'$body':'a={{message|8}}&b={{score}}'}",
		  "a=%3Ca%26b%3E...&b=2.5" },
		{ "{'$headers':{'content-type':'text/xml'},'$body':'<m>{{message|8}}</m>'}",
		  "<m>&lt;a&amp;b&gt;...</m>" },
	};
	g_autoptr(json_t) event = event_with("<a&b> é {{id}}");

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(bpv_post) post = parse(cases[i][0], NULL);
		g_auto(GStrv) headers = NULL;
		g_autofree char *body = NULL;

		assert_non_null(post);
		body = bpv_post_fill(post, event, NULL, &headers);
		assert_string_equal(g_strdelimit(body, "\"", '\''), cases[i][1]);
	}
}

static void test_mistakes_are_named(void **state)
{
	static const char *const cases[][2] = {
		{ "{\n'a': {{score}}}", "line 2: " },
		{ "", "a template is JSON" },
		{ "{'a':1,'a':2}", "duplicate" },
		{ "{'$switch':'code','never':{'$if':'link','a':'{{mesage}}'}}",
		  "field \"mesage\"" },
		{ "'{{}}'", "unknown field" },
		{ "'{{message}'", "has no }}" },
		{ "'{{message|raw}}'", "\"raw\" is not" },
		{ "'{{message|3}}'", "\"3\" is not" },
		{ "{'$iff':'link'}", "unknown \"$iff\"" },
		{ "{'$if':1}", "$if takes" },
		{ "{'$switch':'code','$if':'link'}", "beside $switch" },
		{ "{'$body':1,'text':2}", "beside $body" },
		{ "{'$body':1,'$headers':{'a: b\\nc':'d'}}", "header's name" },
		{ "{'$body':1,'$headers':{'Content-Length':'0'}}", "follows from the body" },
		{ "{'$body':'','$headers':{'Content-Type':'text/csv'}}", "can be escaped only" },
		{ "{'$body':'','$headers':{'Content-Type':'{{message}}json'}}",
		  "can be escaped only" },
		{ "{'$body':{},'$headers':{'Content-Type':'text/plain'}}", "must be a string" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GError) error = NULL;

		assert_null(parse(cases[i][0], &error));
		if (!strstr(error->message, cases[i][1]))
			fail_msg("%s gives: %s", cases[i][0], error->message);
	}
}

static void test_any_text_stays_text(void **state)
{
	static const char *const pieces[] = { "\"",   "\\",	   "\r\n",	"\n",	      "\t",
					      "\033", "{{token}}", "}}",	"é",	      "%s",
					      " ",    "$default",  "X-Evil: 1", "\",\"b\":\"" };
	g_autoptr(bpv_post) post =
		parse("{'$headers':{'Title':'a {{message}}'},'$body':{'a':'({{message}})'}}", NULL);
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int run = 0; run < PROPERTY_RUNS; run++) {
		g_autoptr(GString) text = g_string_new(NULL);
		g_autoptr(json_t) event = NULL, parsed = NULL, expected = NULL;
		g_auto(GStrv) headers = NULL;
		g_autofree char *body = NULL;

		for (int i = g_rand_int_range(random, 0, 8); i; i--)
			g_string_append(text,
					pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
		event = event_with(text->str);
		body = bpv_post_fill(post, event, "secret", &headers);
		parsed = json_loads(body, 0, NULL);
		expected = json_pack("{ss++}", "a", "(", text->str, ")");
		assert_true(json_equal(parsed, expected));
		assert_int_equal(g_strv_length(headers), 2);
		assert_null(strpbrk(headers[1], "\r\n\033"));
		assert_null(strstr(headers[1], "secret"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_templates_give_these_bodies),
		cmocka_unit_test(test_mistakes_are_named),
		cmocka_unit_test(test_any_text_stays_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
