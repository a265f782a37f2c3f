package blob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"

	"stallwatch/internal/fault"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// Bucket is a prefix in an S3-compatible store.
type Bucket struct {
	client       *minio.Client
	name, prefix string
}

const bucketForm = "s3://BUCKET/PREFIX?endpoint=https://HOST&region=REGION"

// NewBucket makes no contact. The keys come from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY
// alone: no metadata service is asked, and without an endpoint in the URL the store is Amazon's.
func NewBucket(address string) (*Bucket, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "s3" || u.Host == "" || u.User != nil || u.Port() != "" {
		return nil, errors.New("the URL must be of the form " + bucketForm + ", with the keys in the environment")
	}
	query := u.Query()
	for key := range query {
		if key != "endpoint" && key != "region" {
			return nil, fmt.Errorf("the URL has %q, but its form is %s", key, bucketForm)
		}
	}
	endpoint, err := url.Parse(cmp.Or(strings.TrimSuffix(query.Get("endpoint"), "/"), "https://s3.amazonaws.com"))
	if err != nil || !isOrigin(endpoint) {
		return nil, errors.New("the endpoint must be of the form https://HOST or http://HOST:PORT")
	}
	id, secret := os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY")
	if id == "" || secret == "" {
		return nil, errors.New("set the bucket's keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds:  credentials.NewStaticV4(id, secret, os.Getenv("AWS_SESSION_TOKEN")),
		Secure: endpoint.Scheme == "https", Region: query.Get("region"),
		MaxRetries: 3, // the client's own tries of one request; the queue retries for longer
	})
	return &Bucket{client: client, name: u.Host, prefix: strings.Trim(u.Path, "/")}, err
}

// isOrigin reports whether a URL is http or https and a host, with nothing more.
func isOrigin(u *url.URL) bool {
	return (u.Scheme == "http" || u.Scheme == "https") && *u == url.URL{Scheme: u.Scheme, Host: u.Host}
}

func (b *Bucket) key(hash string) string { return path.Join(b.prefix, hash) }

// ErrUnreachable is a fault that may pass, unlike a wrong key or name.
var ErrUnreachable = fault.New(fault.Unavailable, "the bucket cannot be reached")

func (b *Bucket) explain(err error) error {
	if err == nil {
		return nil
	}
	status := minio.ToErrorResponse(err).StatusCode
	if status == 0 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= http.StatusInternalServerError {
		return fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	return fmt.Errorf("bucket %s: %w", b.name, err)
}

// Check reports whether the bucket is there and takes the keys.
func (b *Bucket) Check(ctx context.Context) error {
	// A policy for "archives/*" allows the listing only with the slash.
	prefix := strings.TrimPrefix(b.prefix+"/", "/")
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: prefix, MaxKeys: 1}) {
		return b.explain(object.Err)
	}
	return b.explain(ctx.Err())
}

func (b *Bucket) get(ctx context.Context, hash string) (io.ReadCloser, error) {
	content, _, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, b.key(hash), minio.GetObjectOptions{})
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		return nil, ErrMissing
	}
	return content, b.explain(err)
}

func (b *Bucket) put(ctx context.Context, hash string, file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	// A kill may have left parts of an earlier try. A store that cannot list them can still take the archive.
	_ = b.client.RemoveIncompleteUpload(ctx, b.name, b.key(hash))
	_, err = b.client.PutObject(ctx, b.name, b.key(hash), file, info.Size(), minio.PutObjectOptions{ContentType: "application/octet-stream"})
	return b.explain(err)
}

// Remove deletes an archive, if it is there.
func (b *Bucket) Remove(ctx context.Context, hash string) error {
	return b.explain(b.client.RemoveObject(ctx, b.name, b.key(hash), minio.RemoveObjectOptions{}))
}
