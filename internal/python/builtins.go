package python

import "strings"

// builtIns are the modules that may be compiled into an interpreter, and so have no file.
const builtIns = " _abc _ast _asyncio _bisect _blake2 _bz2 _codecs _collections _contextvars _csv _ctypes _curses _datetime _decimal " +
	"_elementtree _frozen_importlib _frozen_importlib_external _functools _hashlib _heapq _imp _io _json _locale _lsprof _lzma _md5 " +
	"_multiprocessing _opcode _operator _pickle _posixsubprocess _queue _random _scproxy _sha1 _sha2 _sha256 _sha3 _sha512 _signal " +
	"_socket _sqlite3 _sre _ssl _stat _statistics _string _struct _symtable _thread _tkinter _tokenize _tracemalloc _typing _uuid " +
	"_warnings _weakref _zoneinfo _zstd __builtin__ __main__ array atexit audioop binascii builtins cmath cPickle cStringIO errno " +
	"faulthandler fcntl gc grp itertools marshal math mmap posix pwd pyexpat readline resource select spwd sys syslog termios " +
	"thread time unicodedata zipimport zlib "

func isBuiltIn(name string) bool { return strings.Contains(builtIns, " "+name+" ") }
