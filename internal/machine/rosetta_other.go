//go:build !darwin

package machine

func underRosetta() bool { return false }
