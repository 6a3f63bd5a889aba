package dotenv

import (
	"os"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"ldlens/internal/machine"
	"ldlens/internal/source"
)

// maxClimb is how many folders, from a file's own upwards, may hold a Compose file that names it.
const maxClimb = 3

// isForContainer reports whether a Compose service takes its environment from a file, whose paths are then the image's.
func isForContainer(view *machine.View, file *source.File) bool {
	folder := path.Dir(file.Path)
	for range maxClimb {
		for _, name := range view.Glob(machine.EscapeGlob(folder) + "/*compose*.y*ml") {
			compose, err := view.Text(name)
			isFile := func(listed string) bool { return view.RealPath(machine.Join(folder, listed)) == file.Path }
			if err == nil && slices.ContainsFunc(envFiles(compose), isFile) {
				return true
			}
		}
		folder = path.Dir(folder)
	}
	return false
}

type composeKey struct{}

// envFiles returns what the services of a Compose file list under env_file. For ${NAME:-default} it gives the default.
func envFiles(file *source.File) []string {
	return source.Derive(file, composeKey{}, func() (names []string) {
		var compose struct {
			Services map[string]struct {
				EnvFile any `yaml:"env_file"`
			}
		}
		_ = yaml.Unmarshal([]byte(file.Text), &compose) // what could be read still counts
		for _, service := range compose.Services {
			items, isList := service.EnvFile.([]any)
			if !isList {
				items = []any{service.EnvFile}
			}
			for _, item := range items {
				if long, isLong := item.(map[string]any); isLong {
					item = long["path"]
				}
				if name, isText := item.(string); isText {
					names = append(names, os.Expand(name, defaultOf))
				}
			}
		}
		return names
	})
}

func defaultOf(reference string) string {
	_, fallback, _ := strings.Cut(reference, "-")
	return fallback
}
