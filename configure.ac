AC_PREREQ([2.69])
AC_INIT([dpr], [0.1.0])
AC_CONFIG_SRCDIR([cli/main.c])
AC_CONFIG_AUX_DIR([.aux])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects -Wall -Werror])
AM_SILENT_RULES([yes])

AC_PROG_CC
: "${AR_FLAGS=cr}"
AC_SUBST([ARFLAGS], [$AR_FLAGS])
AM_PROG_AR
AC_PROG_RANLIB
AM_CONDITIONAL([CROSS_COMPILING], [test "$cross_compiling" = yes])

PKG_CHECK_MODULES([DEPS], [odbc odbcinst jansson inih libxxhash])
dnl libunistring has no pkg-config file.
AC_CHECK_HEADER([unistr.h], [], [AC_MSG_ERROR([the headers of libunistring are missing])])
AC_SEARCH_LIBS([u8_check], [unistring], [], [AC_MSG_ERROR([libunistring is missing])])
AC_SEARCH_LIBS([dlopen], [dl])
AC_CHECK_DECLS([ini_max_line], [], [], [[#include <ini.h>]])
AC_SEARCH_LIBS([floor], [m])

dnl The monitor loads the library when it starts, so only the header is used here.
AC_ARG_WITH([monitor],
    [AS_HELP_STRING([--without-monitor], [leave out dpr monitor, which is built where libmicrohttpd is found])])
AS_IF([test "$with_monitor" != no],
    [PKG_CHECK_MODULES([HTTP], [libmicrohttpd >= 0.9.71],
        [AC_DEFINE([HAVE_MICROHTTPD], [1])
         DEPS_CFLAGS="$DEPS_CFLAGS $HTTP_CFLAGS"],
        [AS_IF([test "$with_monitor" = yes],
            [AC_MSG_ERROR([dpr monitor needs libmicrohttpd])],
            [AC_MSG_WARN([libmicrohttpd is missing, so dpr monitor is left out])])])])

dnl DPR_NATIVE(OPTION, MODULE, SYMBOL): a transport that is built where its library is found.
AC_DEFUN([DPR_NATIVE], [
    AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [use ODBC in the place of $1])])
    AS_IF([test "$with_$1" != no], [
        PKG_CHECK_MODULES([$3], [$2], [
            AC_DEFINE([HAVE_$3], [1])
            DEPS_CFLAGS="$DEPS_CFLAGS $$3_CFLAGS"
            DEPS_LIBS="$DEPS_LIBS $$3_LIBS"
        ], [
            AS_IF([test "$with_$1" = yes], [AC_MSG_ERROR([$1 was asked for, and pkg-config does not find it])])
        ])
    ])
])
DPR_NATIVE([libpq], [libpq >= 10], [LIBPQ])
DPR_NATIVE([libsqlite3], [sqlite3 >= 3.37], [LIBSQLITE3])

dnl Tests reach the databases without dpr's code, so they need all the engines' own libraries.
PKG_CHECK_MODULES([TEST_DEPS], [cmocka libpq sqlite3 libmariadb], [have_test_deps=yes], [have_test_deps=no])
AM_CONDITIONAL([HAVE_TEST_DEPS], [test "$have_test_deps" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers], [build with ASan and UBSan])])

WARNING_CFLAGS=
given_cflags=$CFLAGS
for flag in -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes \
    -Wold-style-definition -Wwrite-strings -Wvla -Wformat=2 -Wundef -Wpointer-arith \
    -Wimplicit-fallthrough -Wduplicated-cond -Wlogical-op; do
    AC_MSG_CHECKING([whether $CC accepts $flag])
    CFLAGS="$given_cflags -Werror $flag"
    AC_COMPILE_IFELSE([AC_LANG_SOURCE([[extern int probe;]])], [accepted=yes], [accepted=no])
    AC_MSG_RESULT([$accepted])
    AS_IF([test "$accepted" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS $flag"])
done
CFLAGS=$given_cflags
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])

AS_IF([test "$enable_sanitizers" = yes],
    [SANITIZER_CFLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_SUBST([SANITIZER_CFLAGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
