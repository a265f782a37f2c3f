package sampler

import (
	"slices"
	"strconv"
	"strings"
)

// visible picks GPUs as CUDA reads CUDA_VISIBLE_DEVICES: by index, or by the start of one UUID, up to the first entry that
// names none. uuids holds each GPU's own UUID, and those of its MIG instances.
func visible(list string, uuids [][]string) (indices []int) {
	if list == "all" {
		for index := range uuids {
			indices = append(indices, index)
		}
		return indices
	}
	for entry := range strings.SplitSeq(list, ",") {
		index := find(strings.TrimSpace(entry), uuids)
		if index < 0 {
			break
		}
		if !slices.Contains(indices, index) {
			indices = append(indices, index)
		}
	}
	return indices
}

// find returns the index of the GPU that an entry names. It is negative if the entry names none, or several.
func find(entry string, uuids [][]string) int {
	if index, err := strconv.Atoi(entry); err == nil && index < len(uuids) {
		return index
	}
	if old, ok := strings.CutPrefix(entry, "MIG-GPU-"); ok { // MIG-GPU-uuid/1/0 names its parent
		parent, _, _ := strings.Cut(old, "/")
		entry = "GPU-" + parent
	}
	matches := func(ids []string) bool {
		return entry != "" && slices.ContainsFunc(ids, func(id string) bool { return strings.HasPrefix(id, entry) })
	}
	index := slices.IndexFunc(uuids, matches)
	if index >= 0 && slices.ContainsFunc(uuids[index+1:], matches) {
		return -1
	}
	return index
}
