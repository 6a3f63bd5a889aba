package loader

import "slices"

// ImageOf returns the image of a file, given by its real path, or else the program's.
func (p *Process) ImageOf(file string) *Image {
	if file != "" {
		for _, image := range p.Images {
			if image.File != nil && image.File.Path == file {
				return image
			}
		}
	}
	return p.Images[0]
}

// Opener returns the call of dlopen that brought an image in, or nil if the program started with it.
func (p *Process) Opener(image *Image) *Need {
	for need := image.LoadedBy; need != nil; need = need.By.LoadedBy {
		if need.Role == Opened {
			return need
		}
	}
	return nil
}

// Scope returns the images in which an ELF loader looks for an image's imports, in order.
func (p *Process) Scope(image *Image) []*Image {
	scope := slices.DeleteFunc(slices.Clone(p.Images), func(other *Image) bool { return p.Opener(other) != nil })
	opener := p.Opener(image)
	if opener == nil {
		return scope
	}
	for i, plugin := range p.launch.pluginList() {
		need := p.Plugins[i]
		if need == opener || plugin.Global && need.Image != nil {
			var g group
			g.extend(scope, need.Image, len(p.Images))
			scope = g.scope
		}
		if need == opener {
			break
		}
	}
	return scope
}
