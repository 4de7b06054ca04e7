AM_CPPFLAGS = -I$(top_srcdir) -D_XOPEN_SOURCE=700 -D_DEFAULT_SOURCE -D_FILE_OFFSET_BITS=64 \
	$(DEPS_CFLAGS) $(TEST_DEPS_CFLAGS)
AM_CFLAGS = -std=c11 -pthread $(WARNING_CFLAGS) $(SANITIZER_CFLAGS)

noinst_LIBRARIES = libdpr.a
libdpr_a_SOURCES =

bin_PROGRAMS = dpr
dpr_SOURCES = cli/main.c
dpr_LDADD = libdpr.a $(DEPS_LIBS)

# The program writes these itself, so a cross build goes without them.
completiondir = $(datadir)/bash-completion/completions
if !CROSS_COMPILING
nodist_man1_MANS = dpr.1
nodist_completion_DATA = dpr.bash
endif
CLEANFILES = dpr.1 dpr.bash

dpr.1: dpr$(EXEEXT)
	$(AM_V_GEN)./dpr$(EXEEXT) help --man >$@.tmp && mv $@.tmp $@

dpr.bash: dpr$(EXEEXT)
	$(AM_V_GEN)./dpr$(EXEEXT) help --bash >$@.tmp && mv $@.tmp $@

EXTRA_DIST = bootstrap README.md conf docs .ci .clang-format .clang-tidy

include base/sources.am
include drivers/sources.am
include dialects/sources.am
include catalog/sources.am
include engine/sources.am
include cli/sources.am
include tests/sources.am

format:
	cd $(top_srcdir) && .ci/lint --format

lint:
	cd $(top_srcdir) && CC='$(CC)' WARNINGS='$(WARNING_CFLAGS)' \
		.ci/lint -std=c11 -I. $(DEFS) $(AM_CPPFLAGS) $(harness_paths) $(CPPFLAGS)

.PHONY: format lint bench fuzz
