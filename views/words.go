package views

import (
	"slices"
	"strings"

	"stallwatch/internal/figure"
	"stallwatch/internal/present"
	"stallwatch/internal/upload/catalog"
)

func uploaded(e catalog.Entry) string {
	if e.UploadedBy == "" {
		return "uploaded " + present.Moment(e.Created)
	}
	return "uploaded by " + e.UploadedBy + ", " + present.Moment(e.Created)
}

// dotted joins the parts of a subtitle that are not empty.
func dotted(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " · ")
}

// plain is for a sentence with users' text in it, where a mark of direction would reverse the rest.
func plain(text string) string { return figure.Printable(text) }
