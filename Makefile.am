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

systemdunitdir = $(prefix)/lib/systemd/system
systemdunit_DATA = conf/dpr-apply@.service

# The manual is installed in the shape of the source tree, so that its links hold.
manual_files = README.md CHANGELOG.md LICENSE docs/*.md docs/*.png conf/*.*

install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(docdir)/docs' '$(DESTDIR)$(docdir)/conf'
	for file in $$(cd '$(srcdir)' && echo $(manual_files)); do \
		$(INSTALL_DATA) '$(srcdir)'/$$file '$(DESTDIR)$(docdir)'/$$file || exit; \
	done

uninstall-local:
	for file in $$(cd '$(srcdir)' && echo $(manual_files)); do rm -f '$(DESTDIR)$(docdir)'/$$file; done
	-rmdir '$(DESTDIR)$(docdir)/docs' '$(DESTDIR)$(docdir)/conf' '$(DESTDIR)$(docdir)'

installcheck-local:
	'$(DESTDIR)$(bindir)/dpr$(EXEEXT)' --version

EXTRA_DIST = bootstrap CHANGELOG.md LICENSE README.md conf docs .ci .clang-format .clang-tidy

deb: dist
	$(top_srcdir)/.ci/deb $(distdir).tar.gz

clean-local:
	rm -rf deb demo fuzz
	rm -f tests/*/*.log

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

.PHONY: quick deb reference format lint bench fuzz
