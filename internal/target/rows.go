package target

// What libstdc++ and libgcc_s define, by the release of GCC that they come from.
const (
	gcc41 = " GLIBCXX_3.4.8 CXXABI_1.3.1 GCC_4.2"
	gcc44 = " GLIBCXX_3.4.13 CXXABI_1.3.3 GCC_4.5"
	gcc48 = " GLIBCXX_3.4.19 CXXABI_1.3.7 GCC_4.8"
	gcc5  = " GLIBCXX_3.4.21 CXXABI_1.3.9 GCC_5"
	gcc6  = " GLIBCXX_3.4.22 CXXABI_1.3.10 GCC_6"
	gcc7  = " GLIBCXX_3.4.24 CXXABI_1.3.11 GCC_7"
	gcc8  = " GLIBCXX_3.4.25 CXXABI_1.3.11 GCC_8"
	gcc10 = " GLIBCXX_3.4.28 CXXABI_1.3.12 GCC_10"
	gcc11 = " GLIBCXX_3.4.29 CXXABI_1.3.13 GCC_11"
	gcc12 = " GLIBCXX_3.4.30 CXXABI_1.3.13 GCC_12"
	gcc14 = " GLIBCXX_3.4.33 CXXABI_1.3.15 GCC_14"
	gcc16 = " GLIBCXX_3.4.35 CXXABI_1.3.17 GCC_16"
)

// Lists of libraries.
const (
	compilerLibraries = " libgcc_s.so.1 libstdc++.so.6"
	// distributionLibraries are in even the smallest installation of a distribution with glibc.
	distributionLibraries = compilerLibraries + " libz.so.1 libcrypt.so.1"
	// usualLibraries are in a minimal Debian 11, 12 and 13. Other distributions have most of them.
	usualLibraries = " libacl.so.1 libattr.so.1 libaudit.so.1 libblkid.so.1 libbz2.so.1.0 libcap-ng.so.0 libdb-5.3.so libgmp.so.10" +
		" libhogweed.so.6 liblz4.so.1 liblzma.so.5 libmount.so.1 libnettle.so.8 libpam.so.0 libpam_misc.so.0 libpcre2-8.so.0" +
		" libseccomp.so.2 libselinux.so.1 libsmartcols.so.1 libsystemd.so.0 libtic.so.6 libtinfo.so.6 libudev.so.1 libuuid.so.1" +
		" libxxhash.so.0 libzstd.so.1 libapt-private.so.0.0 libdebconfclient.so.0 libpamc.so.0"
	gnutlsLibraries = " libapt-pkg.so.6.0 libgcrypt.so.20 libgnutls.so.30 libgpg-error.so.0 libidn2.so.0 libp11-kit.so.0 libtasn1.so.6 libunistring.so.2"
	debian11        = usualLibraries + gnutlsLibraries + " libcom_err.so.2 libcrypto.so.1.1 libssl.so.1.1 libffi.so.7 libgssapi_krb5.so.2" +
		" libk5crypto.so.3 libkeyutils.so.1 libkrb5.so.3 libkrb5support.so.0 libnsl.so.2 libpcre.so.3 libsemanage.so.1 libsepol.so.1 libtirpc.so.3"
	debian12 = usualLibraries + gnutlsLibraries + " libcap.so.2 libffi.so.8 libmd.so.0 libsemanage.so.2 libsepol.so.2"
	debian13 = usualLibraries + " libapt-pkg.so.7.0 libcap.so.2 libcrypto.so.3 libssl.so.3 libmd.so.0 libsqlite3.so.0"

	// manylinuxLibraries are those that every manylinux tag leaves to the system.
	manylinuxLibraries = compilerLibraries + " libc.so.6 libm.so.6 libdl.so.2 librt.so.1 libpthread.so.0 libutil.so.1 libresolv.so.2" +
		" libanl.so.1 libnsl.so.1 libatomic.so.1 libz.so.1 libX11.so.6 libXext.so.6 libXrender.so.1 libICE.so.6 libSM.so.6 libGL.so.1" +
		" libglib-2.0.so.0 libgobject-2.0.so.0 libgthread-2.0.so.0"
	// zlibInternals are symbols that only some distributions' libz exports, so that no tag allows them.
	zlibInternals = "_dist_code _length_code _tr_align _tr_flush_block _tr_init _tr_stored_block _tr_tally deflate_copyright" +
		" gzflags inflate_copyright inflate_fast inflate_table z_errmsg zcalloc zcfree"
)

// Where the other libraries of a minimal Debian end.
const (
	debian11Versions = " ZLIB_1.2.9 LIBSELINUX_1.0 LIBSYSTEMD_247 NCURSES6_TINFO_6.2.20200212 NCURSES6_TINFO_6.2.current UUID_2.36 XZ_5.2"
	debian12Versions = " ZLIB_1.2.12 LIBSELINUX_3.4 LIBSYSTEMD_252 NCURSES6_TINFO_6.2.20211010 UUID_2.36 XZ_5.4"
	debian13Versions = " ZLIB_1.2.12 LIBSELINUX_3.8 LIBSYSTEMD_257 NCURSES6_TINFO_6.5.20240427 UUID_2.41 XZ_5.8 OPENSSL_3.5"
)

// A distribution is a line of releases.
type distribution struct {
	// names are its own and its clones', each with its title.
	names    [][2]string
	releases []release
}

// A release is one row of a distribution.
type release struct {
	number, codename string
	newest           string // "" for one with musl
	image            string // to build in
	// measured are the further libraries that a real minimal installation was seen to have.
	measured string
}

var distributions = []distribution{
	{[][2]string{{"ubuntu", "Ubuntu"}}, []release{
		{"16.04", "xenial", "GLIBC_2.23" + gcc5, "ubuntu:16.04", ""},
		{"18.04", "bionic", "GLIBC_2.27" + gcc8, "ubuntu:18.04", ""},
		{"20.04", "focal", "GLIBC_2.31" + gcc10, "ubuntu:20.04", ""},
		{"22.04", "jammy", "GLIBC_2.35" + gcc12, "ubuntu:22.04", ""},
		{"24.04", "noble", "GLIBC_2.39" + gcc14, "ubuntu:24.04", ""},
		{"26.04", "resolute", "GLIBC_2.43" + gcc16, "ubuntu:26.04", ""},
	}},
	{[][2]string{{"debian", "Debian"}}, []release{
		{"9", "stretch", "GLIBC_2.24" + gcc6, "debian:9", ""},
		{"10", "buster", "GLIBC_2.28" + gcc8, "debian:10", ""},
		{"11", "bullseye", "GLIBC_2.31" + gcc10 + debian11Versions, "debian:11", debian11},
		{"12", "bookworm", "GLIBC_2.36" + gcc12 + debian12Versions, "debian:12", debian12},
		{"13", "trixie", "GLIBC_2.41 GLIBC_ABI_GNU2_TLS GLIBC_ABI_DT_X86_64_PLT" + gcc14 + debian13Versions, "debian:13", debian13},
	}},
	{[][2]string{
		{"rhel", "RHEL"}, {"centos", "CentOS"}, {"rocky", "Rocky Linux"}, {"rockylinux", "Rocky Linux"}, {"alma", "AlmaLinux"},
		{"almalinux", "AlmaLinux"}, {"oracle", "Oracle Linux"}, {"oraclelinux", "Oracle Linux"}, {"ubi", "UBI"},
	}, []release{
		{"7", "", "GLIBC_2.17" + gcc48, "quay.io/pypa/manylinux2014", ""},
		{"8", "", "GLIBC_2.28" + gcc8, "almalinux:8", ""},
		{"9", "", "GLIBC_2.34" + gcc11, "almalinux:9", ""},
		{"10", "", "GLIBC_2.39" + gcc14, "almalinux:10", ""},
	}},
	{[][2]string{{"amazonlinux", "Amazon Linux"}, {"amazon", "Amazon Linux"}, {"amzn", "Amazon Linux"}}, []release{
		{"2", "", "GLIBC_2.26" + gcc7, "amazonlinux:2", ""},
		{"2023", "", "GLIBC_2.34" + gcc14, "amazonlinux:2023", ""},
	}},
	{[][2]string{{"alpine", "Alpine"}}, []release{
		{number: "3.16"}, {number: "3.17"}, {number: "3.18"}, {number: "3.19"}, {number: "3.20"},
		{number: "3.21"}, {number: "3.22"}, {number: "3.23"}, {number: "3.24"},
	}},
}

// A policy is what one manylinux tag allows. The rows follow those of auditwheel 6.6.
type policy struct {
	glibc  int // the tag's last number
	alias  string
	newest string
	// elsewhere are the versions that processors other than x86_64 may go up to instead.
	elsewhere string
}

var policies = []policy{
	{5, "manylinux1", "ZLIB_0 LIBATOMIC_0" + gcc41, ""},
	{12, "manylinux2010", "ZLIB_1.2.2.4 LIBATOMIC_0" + gcc44, ""},
	{17, "manylinux2014", "ZLIB_1.2.5.2 LIBATOMIC_0" + gcc48, "LIBATOMIC_1.0"},
	{24, "", "ZLIB_1.2.5.2 LIBATOMIC_1.2" + gcc6, ""},
	{26, "", "ZLIB_1.2.5.2 LIBATOMIC_1.2" + gcc6, gcc7},
	{27, "", "ZLIB_1.2.9 LIBATOMIC_1.2" + gcc7, ""},
	{28, "", "ZLIB_1.2.9 LIBATOMIC_1.2" + gcc7, ""},
	{31, "", "ZLIB_1.2.9 LIBATOMIC_1.2" + gcc10, ""},
	{34, "", "ZLIB_1.2.9 LIBATOMIC_1.2" + gcc11, ""},
	{35, "", "ZLIB_1.2.9 LIBATOMIC_1.2" + gcc12, ""},
	{36, "", "ZLIB_1.2.9 LIBATOMIC_1.2" + gcc12, ""},
	{37, "", "ZLIB_1.2.12 LIBATOMIC_1.2" + gcc12, ""},
	{38, "", "ZLIB_1.2.12 LIBATOMIC_1.2" + gcc12, ""},
	{39, "", "ZLIB_1.2.12 LIBATOMIC_1.2" + gcc14, ""},
	{40, "", "ZLIB_1.2.12 LIBATOMIC_1.2" + gcc14, ""},
	{41, "", "ZLIB_1.2.12 LIBATOMIC_1.2" + gcc14, ""},
}

// buildImages are the images that the Python packagers keep, by the glibc in them.
var buildImages = []struct {
	glibc int
	name  string
}{{34, "quay.io/pypa/manylinux_2_34"}, {28, "quay.io/pypa/manylinux_2_28"}, {17, "quay.io/pypa/manylinux2014"}}

// The releases of glibc that can be named, by their last number.
const oldestGlibc, newestGlibc = 5, 43

var macReleases = []string{"10.9", "10.13", "10.14", "10.15", "11", "12", "13", "14", "15", "26"}
