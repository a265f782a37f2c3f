package views

import (
	"context"
	"net/url"

	"stallwatch/internal/auth"
)

// SharePath is the address of a share link.
func SharePath(token string) string { return "/s/" + token }

// ShareHref is a share link in the view that it was made in.
func ShareHref(share auth.Share) string { return inViewOf(share, SharePath(share.Token)) }

func inViewOf(share auth.Share, href string) string {
	view, _ := url.ParseQuery(share.View) // it was parsed before it was stored
	return withQuery(href, view)
}

// Site is how a page was reached, for its own links and those that are passed on.
type Site struct {
	// Origin is the server's address. IsLocal says that only this machine can open it.
	Origin  string
	IsLocal bool
	// Share is the link that opened the page, if one did.
	Share *auth.Share
}

// at is a page's own address, or the share link's that stands for it, with an ending such as ".md".
func (s Site) at(own, sharedEnding string) string {
	if s.Share != nil {
		return SharePath(s.Share.Token) + sharedEnding
	}
	return own
}

// copyWarning says who cannot open a copied link.
func (s Site) copyWarning(ctx context.Context) string {
	switch {
	case s.IsLocal:
		return "The link opens only on this machine. Others need a server address that they can reach; the Markdown reads without it."
	case canShare(ctx):
		return "The link asks for a sign-in. For someone who has none, use Share."
	}
	return ""
}

func can(ctx context.Context, role auth.Role) bool { return auth.From(ctx).Role >= role }

// isSignedIn is false for a guest, and on an open server.
func isSignedIn(ctx context.Context) bool { return auth.From(ctx).Name != "" }

func ifSignedIn(ctx context.Context, text string) string {
	if !isSignedIn(ctx) {
		return ""
	}
	return text
}

func canShare(ctx context.Context) bool { return isSignedIn(ctx) && can(ctx, auth.Writer) }

// subjectPath is where those who have signed in see a shared page.
func subjectPath(s auth.Subject) string {
	switch s.Kind {
	case auth.Comparison:
		return ComparePath(s.Base, s.Head)
	case auth.Run:
		return RunPath(s.Head)
	case auth.RunComparison:
		return runComparisonPath(s.Base, s.Head)
	}
	return ReportPath(s.Head)
}
