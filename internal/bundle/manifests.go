package bundle

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"

	"stallwatch/internal/bundle/parsed"
	"stallwatch/internal/facts"
	"stallwatch/internal/facts/durations"
	"stallwatch/internal/fault"
)

// maxManifests bounds the sets that are kept. Each takes up to a few megabytes while it is read.
const maxManifests = 100

// manifestSet is one manifest, or the shards of one.
type manifestSet struct {
	facts.Manifest
	counter durations.Counter
}

// manifestSets holds the sets by their shardPattern.
type manifestSets map[string]*manifestSet

func (sets manifestSets) add(file string, shard *parsed.Manifest) error {
	pattern := shardPattern(file)
	set := sets[pattern]
	switch {
	case set != nil:
		set.Path = pattern
		set.Column = min(set.Column, shard.Column) // so that the order of the shards does not matter
	case len(sets) == maxManifests:
		return fault.New(fault.Unusable, "it has more than %d manifests that are not shards of one another", maxManifests)
	default:
		set = &manifestSet{Manifest: facts.Manifest{Path: file, Column: shard.Column}}
		sets[pattern] = set
	}
	set.Shards++
	set.counter.Merge(shard.Durations)
	return nil
}

// pack returns the sets as they are stored, by path.
func (sets manifestSets) pack() []facts.Manifest {
	byPath := func(x, y *manifestSet) int { return cmp.Compare(x.Path, y.Path) }
	var manifests []facts.Manifest
	for _, set := range slices.SortedFunc(maps.Values(sets), byPath) {
		set.Durations = set.counter.Pack()
		manifests = append(manifests, set.Manifest)
	}
	return manifests
}

var (
	// A number makes a shard only in the usual spellings: train-clean-100 and train-clean-360 are two sets.
	// The groups capture the text around the number.
	shardNumber = regexp.MustCompile(`(?i)\d+-of-\d+|(part[-_.]?)\d+[-\w]*|((?:shard|chunk|manifest|data)[-_.]?)\d+|(^|[-_.])0\d{2,}|^\d+(\.)`)
	// A partitioned data set is a folder that is named like a Parquet file.
	datasetFolder = regexp.MustCompile(`^.*?\.parquet/`)
	// Kaldi splits a folder for its jobs, into split4/1 to split4/4.
	kaldiSplit = regexp.MustCompile(`((?:^|/)split\d+(?:utt)?/)\d+/$`)
)

// shardPattern is a manifest's path, with a * for what tells its shards apart.
func shardPattern(file string) string {
	if dataset := datasetFolder.FindString(file); dataset != "" {
		return dataset + "*"
	}
	folder, name := path.Split(file)
	return kaldiSplit.ReplaceAllString(folder, "${1}*/") + shardNumber.ReplaceAllString(name, "${1}${2}${3}*${4}")
}
