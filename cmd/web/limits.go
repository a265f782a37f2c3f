package main

import (
	"errors"
	"time"

	"stallwatch/handlers"
	"stallwatch/internal/bundle"
	"stallwatch/internal/bundle/archive"
	"stallwatch/internal/limit"
	"stallwatch/internal/training/runs"
)

// bundleLimits bound the reading of one bundle.
type bundleLimits struct {
	MaxUnpacked byteSize `default:"1TB" help:"The most that a bundle may unpack to."`
	MaxRatio    count    `default:"200" help:"How many times its own size a bundle may unpack to, beyond 32 GB."`
	MaxEntries  count    `default:"1000000" help:"The most files and folders in a bundle."`
	MaxSpill    byteSize `default:"64GB" help:"The largest Parquet or Nsight file inside an archive, which is copied to disk."`
	MaxLine     byteSize `default:"32MiB" help:"The longest request row."`
	MaxNesting  count    `default:"500" help:"How deeply JSON may nest."`
	MaxGroups   count    `default:"20000" help:"The most pairs of deployment and scenario in a bundle."`
	MaxMemory   byteSize `default:"4GB" help:"The memory that reading one bundle may take."`
	MaxTime     period   `default:"2h" help:"The time that reading one bundle may take."`
}

func (l bundleLimits) check() error {
	switch {
	case l.MaxLine < 1e6:
		return errors.New("--max-line must be 1MB or more")
	case l.MaxNesting < 10 || l.MaxNesting > 100_000:
		return errors.New("--max-nesting must be from 10 to 100000")
	}
	return nil
}

func (l bundleLimits) apply(to *bundle.Options) {
	to.Container = archive.Limits{Entries: int64(l.MaxEntries), Unpacked: int64(l.MaxUnpacked), Ratio: int64(l.MaxRatio)}
	to.MaxSpill = int64(l.MaxSpill)
	to.MaxLine = int(l.MaxLine)
	to.MaxGroups = int(l.MaxGroups)
}

func (l bundleLimits) work() limit.Work {
	return limit.Work{Memory: int64(l.MaxMemory), Time: time.Duration(l.MaxTime), Nesting: int(l.MaxNesting)}
}

// requestLimits bound what a client may ask of the server.
type requestLimits struct {
	MaxUpload  byteSize `default:"100GB" help:"The largest upload."`
	MaxBatch   byteSize `default:"64MiB" help:"The largest post of records, once it is decompressed."`
	MaxRanks   count    `default:"32768" help:"The most ranks in a run."`
	MaxSources count    `default:"1000000" help:"The most sending processes in a run, over all its attempts."`
	MaxRate    count    `default:"5000" help:"The most requests a second from one address."`
	MaxIdle    period   `default:"2m" help:"How long a connection may pass no bytes."`
}

func (l requestLimits) check() error {
	if l.MaxBatch < 1e6 {
		return errors.New("--max-batch must be 1MB or more, so that any one record fits")
	}
	return nil
}

func (l requestLimits) apply(to *handlers.Server) {
	to.MaxUpload = int64(l.MaxUpload)
	to.Limits = handlers.Limits{Batch: int64(l.MaxBatch), Rate: int(l.MaxRate), Idle: time.Duration(l.MaxIdle)}
	to.Runs.Limits = runs.Limits{Ranks: int(l.MaxRanks), Sources: int(l.MaxSources)}
}
