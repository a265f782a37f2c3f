package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"text/tabwriter"
	"time"

	"stallwatch/db"
	"stallwatch/internal/auth"
)

type tokenCommand struct {
	dataFlags `embed:""`
	Create    createTokenCommand `cmd:"" help:"Make a token and print it. It cannot be shown again."`
	List      listTokensCommand  `cmd:"" help:"List the tokens in force."`
	Revoke    revokeTokenCommand `cmd:"" help:"End a token and the sessions that it began."`
}

// withDatabase takes no lock, since SQLite lets it write beside a running server.
func (c *tokenCommand) withDatabase(ctx context.Context, do func(*db.DB) error) error {
	store, err := db.Open(ctx, c.databasePath())
	if err != nil {
		return err
	}
	return errors.Join(do(store), store.Close())
}

func (c *tokenCommand) withExistingDatabase(ctx context.Context, do func(*db.DB) error) error {
	if err := c.mustExist(); err != nil {
		return err
	}
	return c.withDatabase(ctx, do)
}

type createTokenCommand struct {
	Name string    `arg:"" help:"Whose it is. Reports show this name."`
	Role auth.Role `required:"" placeholder:"reader|writer|admin" help:"Readers read, writers also upload, share and delete, and admins also manage tokens."`
}

func (c *createTokenCommand) Run(ctx context.Context, parent *tokenCommand, to streams) error {
	if err := os.MkdirAll(parent.Data, 0o700); err != nil {
		return err
	}
	return parent.withDatabase(ctx, func(store *db.DB) error {
		secret, err := auth.NewGate(store).CreateToken(ctx, c.Name, c.Role)
		if err == nil {
			_, err = fmt.Fprintln(to.out, secret)
		}
		return err
	})
}

type listTokensCommand struct{}

func (listTokensCommand) Run(ctx context.Context, parent *tokenCommand, to streams) error {
	return parent.withExistingDatabase(ctx, func(store *db.DB) error {
		tokens, err := store.Tokens(ctx)
		if err != nil {
			return err
		}
		table := tabwriter.NewWriter(to.out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "NAME\tROLE\tCREATED\tLAST USED")
		for _, token := range tokens {
			used := "never"
			if token.Used != nil {
				used = token.Used.Format(time.DateOnly)
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", token.Name, token.Role, token.Created.Format(time.DateOnly), used)
		}
		return table.Flush()
	})
}

type revokeTokenCommand struct {
	Name string `arg:"" help:"The token's name."`
}

func (c *revokeTokenCommand) Run(ctx context.Context, parent *tokenCommand) error {
	return parent.withExistingDatabase(ctx, func(store *db.DB) error {
		if err := store.RevokeToken(ctx, c.Name); err != nil {
			return fmt.Errorf("%s: %w", c.Name, err)
		}
		return nil
	})
}

// requireSignIn closes the gate. If the server has never had a token, it makes one for an admin and prints it.
func requireSignIn(ctx context.Context, gate *auth.Gate, tell io.Writer) error {
	wasOpen, err := gate.IsOpen(ctx)
	gate.Close()
	if !wasOpen {
		return err
	}
	secret, err := gate.CreateToken(ctx, "admin", auth.Admin)
	if err == nil {
		fmt.Fprintf(tell, "Others can reach this server, so everyone needs a token. Sign in with this admin token, which is shown only once:\n%s\n", secret)
	}
	return err
}
