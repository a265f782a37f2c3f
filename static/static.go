// Package static holds the files that pages load. ECharts 5.6.0, htmx 2.0.11 and idiomorph 0.8.0
// are the released builds, with their licences in third_party.
package static

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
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

// scripts are in order: each may use those before it.
var scripts = []string{
	"js/start.js", "js/notices.js", "js/morph.js", "js/update.js", "js/view.js", "js/write.js", "js/download.js",
	"js/charts.js", "js/timeline.js", "js/sections.js", "js/copy.js", "js/list.js", "js/tar.js", "js/upload.js",
}

var assets = sync.OnceValue(func() map[string]Asset {
	return map[string]Asset{
		"app.css":    join("text/css; charset=utf-8", "css/base.css", "css/document.css", "css/pages.css", "css/timeline.css"),
		"app.js":     join(script, scripts...),
		"icon.svg":   join("image/svg+xml", "icon.svg"),
		"htmx.js":    join(script, "third_party/htmx.min.js", "third_party/idiomorph.min.js"),
		"echarts.js": join(script, "third_party/echarts.min.js"),
	}
})

// join concatenates embedded files, each on lines of its own.
func join(contentType string, names ...string) Asset {
	asset := Asset{ContentType: contentType}
	for _, name := range names {
		content, err := files.ReadFile(name)
		if err != nil {
			panic(err) // the names are constants
		}
		asset.Content = append(asset.Content, content...)
		asset.Content = append(asset.Content, '\n')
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
