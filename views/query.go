package views

import (
	"net/url"
	"strconv"
	"strings"
)

// givenOnly leaves out the empty values.
func givenOnly(query url.Values) url.Values {
	given := url.Values{}
	for name, values := range query {
		for _, value := range values {
			if value != "" {
				given.Add(name, value)
			}
		}
	}
	return given
}

// withQuery adds the parameters that are not empty to an address, which may have a query already.
func withQuery(href string, query url.Values) string {
	encoded := givenOnly(query).Encode()
	switch {
	case encoded == "":
		return href
	case strings.Contains(href, "?"):
		return href + "&" + encoded
	}
	return href + "?" + encoded
}

// withPage adds a list's page number to an address, unless it is the first.
func withPage(href string, number int) string {
	if number == 1 {
		return href
	}
	return withQuery(href, url.Values{"page": {strconv.Itoa(number)}})
}
