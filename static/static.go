// Package static holds the files that pages load. ECharts 5.6.0 and htmx 2.0.11
// are the released builds, with their licences in third_party.
package static

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"sync"
)

//go:embed css/*.css icon.svg js/*.js third_party/*.js
var files embed.FS

// Asset is a file that a page loads.
type Asset struct {
	ContentType string
	Content     []byte
	// Version changes with the content, so that a browser may keep it for good.
	Version string
}

const script = "text/javascript; charset=utf-8"

var assets = sync.OnceValue(func() map[string]Asset {
	return map[string]Asset{
		"app.css":    join("text/css; charset=utf-8", "css/*.css"),
		"app.js":     join(script, "js/*.js"),
		"icon.svg":   join("image/svg+xml", "icon.svg"),
		"htmx.js":    join(script, "third_party/htmx.min.js"),
		"echarts.js": join(script, "third_party/echarts.min.js"),
	}
})

// join concatenates the embedded files that match a pattern.
func join(contentType, pattern string) Asset {
	asset := Asset{ContentType: contentType}
	names, _ := fs.Glob(files, pattern) // the patterns are constants
	for _, name := range names {
		content, _ := files.ReadFile(name) // just listed
		asset.Content = append(asset.Content, content...)
	}
	sum := sha256.Sum256(asset.Content)
	asset.Version = hex.EncodeToString(sum[:6])
	return asset
}

// Find returns an asset by name.
func Find(name string) (Asset, bool) {
	asset, ok := assets()[name]
	return asset, ok
}

// URL is where the current version of an asset is served.
func URL(name string) string { return "/static/" + name + "?v=" + assets()[name].Version }
