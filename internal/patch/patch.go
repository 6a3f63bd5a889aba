// Package patch changes the rpaths and library names in binaries.
//
// Invariant: the original is never written to. A copy beside it is changed,
// read back and compared with what was asked for, and then renamed over it, so
// a fix that fails or is interrupted leaves the original byte for byte.
// One that succeeds leaves a copy of the original in the user's cache folder.
package patch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"syscall"

	"ldlens/internal/machine"
	"ldlens/internal/object"
)

// ErrChanged means that a file is no longer the one that was analysed.
var ErrChanged = errors.New("changed since it was analysed")

// A change is the net effect of all the patches to one file.
type change struct {
	*object.Binary
	after []*object.File // one for each slice
}

func combine(v *machine.View, patches []object.Patch) ([]*change, error) {
	var changes []*change
	for _, patch := range patches {
		binary, err := object.Open(v, patch.Path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", v.HostPath(patch.Path), err)
		}
		i := slices.IndexFunc(changes, func(c *change) bool { return c.Info.Path == binary.Info.Path })
		if i < 0 {
			i, changes = len(changes), append(changes, &change{binary, slices.Clone(binary.Slices)})
		}
		for slice, file := range changes[i].after {
			changes[i].after[slice] = file.Patched(patch)
		}
	}
	return changes, nil
}

// renamed maps each dependency whose name changes to its new name.
func renamed(before, after *object.File) map[string]string {
	names := map[string]string{}
	for i, need := range before.Needs {
		if need.Name != after.Needs[i].Name {
			names[need.Name] = after.Needs[i].Name
		}
	}
	return names
}

// Apply makes, in order, patches that were worked out through v. No file is replaced until
// every copy has been checked and every original kept. It returns the originals of the files
// that it replaced, also with an error. That is a *Refusal if ldlens will not make the change.
func Apply(ctx context.Context, v *machine.View, patches ...object.Patch) ([]Original, error) {
	changes, err := combine(v, patches)
	if err != nil {
		return nil, err
	}
	var drafts []*draft
	defer func() {
		for _, d := range drafts {
			d.discard()
		}
	}()
	for _, c := range changes {
		d, err := prepare(ctx, v, c)
		if err != nil {
			return nil, explain(v, v.HostPath(c.Info.Path), patches, err)
		}
		drafts = append(drafts, d)
	}
	for _, d := range drafts {
		if err := d.keepOriginal(); err != nil {
			return nil, explain(v, d.host, patches, obstacle(fmt.Sprintf("no copy of it can be kept (%v)", err)))
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return replace(v, drafts)
}

func replace(v *machine.View, drafts []*draft) (originals []Original, err error) {
	for _, d := range drafts {
		if err := d.unchanged(); err != nil {
			return nil, fmt.Errorf("%s: %w", d.host, err)
		}
	}
	for _, d := range drafts {
		if err := d.copy.CloseAtomicallyReplace(); err != nil {
			return originals, fmt.Errorf("%s: %w", d.host, err)
		}
		originals = append(originals, Original{File: d.host, Restore: d.restoreCommand()})
		d.kept = ""
		v.Refresh(d.original.Path)
	}
	return originals, nil
}

// explain names the file in an error, and turns an obstacle or a hazard into a Refusal.
func explain(v *machine.View, file string, patches []object.Patch, err error) error {
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		err = obstacle("you may not replace it")
	}
	if reason, ok := errors.AsType[obstacle](err); ok {
		return &Refusal{File: file, Reason: string(reason), Commands: Commands(v, patches...)}
	}
	if reason, ok := errors.AsType[hazard](err); ok {
		return &Refusal{File: file, Reason: reason.Error()}
	}
	return fmt.Errorf("%s: %w", file, err)
}

func prepare(ctx context.Context, v *machine.View, c *change) (*draft, error) {
	switch {
	case v.Stale():
		return nil, ErrChanged
	case machine.BelongsToSystem(c.Info.Path):
		return nil, obstacle("it belongs to the system")
	case c.signedByIdentity(v):
		return nil, obstacle("it is signed with a developer's identity")
	}
	d, err := newDraft(v, c.Info)
	if err != nil {
		return nil, err
	}
	if c.Format == object.ELF {
		err = editELF(ctx, d, c)
	} else {
		err = editMachO(d, c)
	}
	if err == nil {
		err = errors.Join(verify(d, c), d.keepMetadata())
	}
	if err != nil {
		d.discard()
		return nil, cmp.Or(d.unchanged(), err) // a rebuild meanwhile explains any other error
	}
	return d, nil
}

func (c *change) signedByIdentity(v *machine.View) bool {
	return slices.ContainsFunc(c.Slices, func(file *object.File) bool {
		signature, _ := file.Signature(v) // one that cannot be read stops the re-signing
		return signature.Kind == object.Identity
	})
}

// verify reads the copy as the loader would.
func verify(d *draft, c *change) error {
	host, err := machine.New(machine.Options{})
	if err != nil {
		return err
	}
	view := host.View()
	written, err := object.Open(view, d.copy.Name())
	for i := 0; err == nil && i < len(written.Slices); i++ {
		_, err = written.Slices[i].Symbols(view)
		err = errors.Join(err, written.Slices[i].Verify(view))
	}
	if err != nil {
		return fmt.Errorf("the changed copy is unsound: %w", err)
	}
	if !slices.EqualFunc(c.after, written.Slices, same) {
		return errors.New("the changed copy does not hold what was asked for")
	}
	return nil
}

func same(want, got *object.File) bool {
	return want.Arch == got.Arch && want.Kind == got.Kind && want.ID == got.ID && want.Interpreter == got.Interpreter &&
		slices.Equal(want.Needs, got.Needs) && slices.Equal(want.Rpaths, got.Rpaths) &&
		(want.Runpath == got.Runpath || len(got.Rpaths) == 0)
}
