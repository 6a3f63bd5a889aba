package loader

import "path"

// Name returns the last part of the image's path.
func (i *Image) Name() string { return path.Base(i.Path) }

// RealPath returns the image's path without links.
func (i *Image) RealPath() string {
	if i.File == nil {
		return i.Path // it is only in dyld's shared cache
	}
	return i.File.Path
}

// IsMiss reports whether the fault is that a library was not loaded.
func (f *Fault) IsMiss() bool { return f.Kind == MissingLibrary || f.Kind == BadLibrary }
