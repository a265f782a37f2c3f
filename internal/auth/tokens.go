package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"strings"
	"sync/atomic"
	"time"
	"unicode"
	"unicode/utf8"

	"stallwatch/internal/fault"
)

const (
	// TokenPrefix tells our tokens from those that a proxy may pass on, and lets a scanner find leaked ones.
	TokenPrefix = "sw_"
	// SessionLife is how long a browser stays signed in.
	SessionLife = 30 * 24 * time.Hour

	maxName = 100
	// A token's use is written down this rarely, so that reading seldom costs a write.
	useResolution = time.Hour
)

// ErrUnknownToken means that no such token or session is in force.
var ErrUnknownToken = fault.New(fault.NotFound, "there is no such token")

// Token is a named credential, without its secret.
type Token struct {
	Name    string     `json:"name"`
	Role    Role       `json:"role"`
	Created time.Time  `json:"created_at"`
	Used    *time.Time `json:"last_used_at"`
}

// Store is what the tokens need of the database. It is given only hashes.
type Store interface {
	// AddToken gives an Invalid error if a token in force has that name.
	AddToken(ctx context.Context, token Token, hash []byte) error
	TokenByHash(ctx context.Context, hash []byte) (Token, error)
	MarkTokenUsed(ctx context.Context, name string, at time.Time) error
	// HadTokens counts revoked ones too.
	HadTokens(ctx context.Context) (bool, error)
	AddSession(ctx context.Context, hash, tokenHash []byte, now, expires time.Time) error
	TokenBySession(ctx context.Context, hash []byte, now time.Time) (Token, error)
	DeleteSession(ctx context.Context, hash []byte) error
}

// Gate makes and checks tokens and sessions. It asks the store each time, so
// what another process creates or revokes holds from the next request on.
type Gate struct {
	store  Store
	closed atomic.Bool
}

// NewGate returns a gate that is open until there has been a token.
func NewGate(store Store) *Gate { return &Gate{store: store} }

// Close makes everyone sign in, tokens or not.
func (g *Gate) Close() { g.closed.Store(true) }

// IsOpen reports whether no one need sign in. Revoking the last token does not open a gate again.
func (g *Gate) IsOpen(ctx context.Context) (bool, error) {
	if g.closed.Load() {
		return false, nil
	}
	had, err := g.store.HadTokens(ctx)
	if had {
		g.Close()
	}
	return err == nil && !had, err
}

// A secret has 130 random bits, so a fast hash without salt protects it.
func hash(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

// CreateToken returns the new token's secret, which cannot be had again.
func (g *Gate) CreateToken(ctx context.Context, name string, role Role) (string, error) {
	name = strings.TrimSpace(name)
	switch {
	case role < Reader:
		return "", fault.InField("role", "a token needs a role: reader, writer or admin")
	case !isTokenName(name):
		return "", fault.InField("name", "a token needs a name of one line and at most 100 characters")
	}
	secret := TokenPrefix + strings.ToLower(rand.Text())
	return secret, g.store.AddToken(ctx, Token{Name: name, Role: role, Created: time.Now()}, hash(secret))
}

func isTokenName(name string) bool {
	onlyDots := strings.Trim(name, ".") == "" // as a segment of a URL's path, "." and ".." would vanish
	return !onlyDots && utf8.RuneCountInString(name) <= maxName && utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl)
}

// ByToken identifies the holder of a token.
func (g *Gate) ByToken(ctx context.Context, secret string) (Caller, error) {
	token, err := g.store.TokenByHash(ctx, hash(secret))
	if err != nil {
		return Caller{}, err
	}
	return g.admit(ctx, token), nil
}

// SignIn exchanges a token for a session's secret. The session ends when the token is revoked.
func (g *Gate) SignIn(ctx context.Context, token string) (session string, err error) {
	session = rand.Text()
	now := time.Now()
	return session, g.store.AddSession(ctx, hash(session), hash(token), now, now.Add(SessionLife))
}

// BySession identifies a signed-in browser.
func (g *Gate) BySession(ctx context.Context, session string) (Caller, error) {
	token, err := g.store.TokenBySession(ctx, hash(session), time.Now())
	if err != nil {
		return Caller{}, err
	}
	caller := g.admit(ctx, token)
	caller.HasSession = true
	return caller, nil
}

// SignOut ends a session.
func (g *Gate) SignOut(ctx context.Context, session string) error {
	return g.store.DeleteSession(ctx, hash(session))
}

// admit notes a token's use, and returns its holder.
func (g *Gate) admit(ctx context.Context, token Token) Caller {
	if token.Used == nil || time.Since(*token.Used) > useResolution {
		// A busy database or a full disk must not keep a reader out. The next request tries again.
		ctx, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
		defer cancel()
		_ = g.store.MarkTokenUsed(ctx, token.Name, time.Now())
	}
	return Caller{Name: token.Name, Role: token.Role}
}
