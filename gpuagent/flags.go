package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"stallwatch/gpuagent/client"
	"stallwatch/gpuagent/sampler"
	"stallwatch/gpuagent/spool"
)

type serverFlags struct {
	Server string `placeholder:"URL" help:"The Stallwatch server."`
	Token  string `placeholder:"TOKEN" help:"A writer's token. STALLWATCH_TOKEN keeps it out of the process list."`
}

func (f serverFlags) client() (*client.Client, error) {
	if f.Server == "" {
		return nil, errors.New("name the server with --server or STALLWATCH_SERVER")
	}
	return client.New(f.Server, f.Token)
}

type spoolFlags struct {
	Spool string `type:"path" placeholder:"DIR" help:"Where records wait for the server. The default is a folder for that server under ~/.local/state/stallwatch/spool."`
}

// folder is the spool. Each server has its own by default, so that one's records never go to another.
func (f spoolFlags) folder(server *client.Client) spool.Spool {
	if f.Spool != "" {
		return spool.Spool(f.Spool)
	}
	_, address, _ := strings.Cut(server.String(), "://")
	return spool.Spool(filepath.Join(defaultSpools(), url.PathEscape(strings.ToLower(address))))
}

type byteSize int64

func (b *byteSize) UnmarshalText(text []byte) error {
	const least, most = 16_000, 1 << 60
	size, err := humanize.ParseBytes(string(text))
	if err != nil || size < least || size > most {
		return fmt.Errorf("%q is not a size of 16kB or more, such as 500MB", text)
	}
	*b = byteSize(size)
	return nil
}

type sampleFlags struct {
	SampleEvery time.Duration `default:"${every}" help:"The time between samples of the GPUs and the host."`
	GPUs        string        `name:"gpus" placeholder:"LIST" help:"The GPUs to sample: all, none, or indices or UUIDs with commas. The default is CUDA_VISIBLE_DEVICES, else all."`
}

func (f sampleFlags) config() (sampler.Config, error) {
	const shortest = 100 * time.Millisecond
	if f.SampleEvery < shortest {
		return sampler.Config{}, fmt.Errorf("--sample-every must be %v or more", shortest)
	}
	visible, isSet := os.LookupEnv("CUDA_VISIBLE_DEVICES")
	if !isSet {
		visible = "all"
	}
	return sampler.Config{Every: f.SampleEvery, GPUs: cmp.Or(f.GPUs, visible)}, nil
}
