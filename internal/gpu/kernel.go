package gpu

import (
	"regexp"
	"slices"
	"strings"
)

// Kind is what a device activity spends its time on.
type Kind uint8

// The kinds, in the order in which they claim an instant that several share.
const (
	Compute Kind = iota
	Communication
	Memory
	Kinds
)

// GraphName stands for a whole CUDA graph whose kernels were not recorded.
const GraphName = "[CUDA graph]"

var (
	// A lower-case word counts only at its start, or small_reduce would be a collective.
	libraryWord    = regexp.MustCompile(`(?:^|[^A-Za-z])(?:[nr]ccl|msccl|nvshmem|quickreduce|cross_device_reduce|all_?(?:reduce|gather|to_?all)|reduce_?scatter)`)
	collectiveWord = regexp.MustCompile(`All(?:[Rr]educe|[Gg]ather|[Tt]o[Aa]ll)|ReduceScatter|(?:deep_ep|dpsk::ep)::int(?:er|ra)node`)
	// Older ROCm files its copies as kernels.
	copyPrefixes = []string{"__amd_rocclr_copyBuffer", "__amd_rocclr_fillBuffer", "MEMORY_COPY_"}
)

// Classify tells a kernel's kind from its name.
func Classify(name string) Kind {
	for _, prefix := range copyPrefixes {
		if strings.HasPrefix(name, prefix) {
			return Memory
		}
	}
	// torch.compile names its kernels after nearby operations, collectives included.
	if strings.HasPrefix(name, "triton_") {
		return Compute
	}
	bare := withoutBrackets(name)
	if libraryWord.MatchString(bare) || collectiveWord.MatchString(bare) {
		return Communication
	}
	return Compute
}

// withoutBrackets removes parameters and then template arguments. A bracket without a partner stays.
func withoutBrackets(name string) string {
	for _, pair := range []string{"()", "<>"} {
		var kept []byte
		var opened []int // the offsets in kept of the brackets that are still open
		for _, c := range []byte(name) {
			switch {
			case c == pair[1] && len(opened) > 0:
				innermost := len(opened) - 1
				kept = kept[:opened[innermost]]
				opened = opened[:innermost]
				continue
			case c == pair[0]:
				opened = append(opened, len(kept))
			}
			kept = append(kept, c)
		}
		name = string(kept)
	}
	return name
}

// ShortName is a kernel's name without its types. PyTorch and Nsight Systems agree on it.
func ShortName(name string) string {
	short := strings.TrimPrefix(withoutBrackets(name), "void ")
	short = strings.ReplaceAll(short, "::::", "::") // what "::(anonymous namespace)::" leaves
	short = strings.Trim(short, ": ")
	if short == "" {
		return name
	}
	return short
}

var operation = regexp.MustCompile(`\w*(?:Functor\w*|_kernel_cuda|_kernel_impl|Ops|CUDAKernelImpl)\b`)

// Title is ShortName, with the operation that PyTorch's generic kernels name only in their template.
func Title(name string) string {
	title := strings.TrimPrefix(ShortName(name), "at::native::")
	for _, found := range slices.Backward(operation.FindAllString(name, -1)) {
		if found != "gpu_kernel_impl" && !strings.HasSuffix(found, "naryFunctor") {
			return title + " (" + found + ")"
		}
	}
	return title
}

type pattern struct {
	name  string
	match *regexp.Regexp
}

// families are tried in order on the whole name in lower case: convolutions also say "gemm".
var families = []pattern{
	{"attention", regexp.MustCompile(`attention|attn|fmha|sdpa|flash_(?:[fb]wd|[fb]prop)|flash::`)},
	{"convolution", regexp.MustCompile(`conv(olve|olution|[23]d|_|::)|fprop|[dw]grad|scudnn|winograd|^igemm_|implicit_?gemm`)},
	{"normalisation", regexp.MustCompile(`(layer|rms|batch|group)_?norm|::bn_`)},
	{"matrix multiply", regexp.MustCompile(`gem[mv]|matmul|nvjet|^cijk_|^bmm_|splitkreduce`)},
	{"elementwise", regexp.MustCompile(`elementwise|^triton_poi_|multi_tensor_apply|act_and_mul|rotary|catarraybatchedcopy|subtensorop`)},
}

var collectives = []pattern{
	{"reduce-scatter", regexp.MustCompile(`reduce_?scatter`)},
	{"all-reduce", regexp.MustCompile(`all_?reduce|cross_device_reduce|quickreduce`)},
	{"all-gather", regexp.MustCompile(`all_?gather`)},
	{"all-to-all", regexp.MustCompile(`all_?to_?all|int(er|ra)node::`)},
	{"send/receive", regexp.MustCompile(`send|recv`)},
	{"broadcast", regexp.MustCompile(`broadcast`)},
	{"reduce", regexp.MustCompile(`reduce`)},
}

// unmatched is the family, or the collective, of a name that fits no pattern.
const unmatched = "other"

func firstMatch(patterns []pattern, name string) string {
	name = strings.ToLower(name)
	for _, p := range patterns {
		if p.match.MatchString(name) {
			return p.name
		}
	}
	return unmatched
}

// Family guesses what sort of work a kernel does.
func Family(name string, kind Kind) string {
	switch {
	case kind == Communication:
		return "communication"
	case kind == Memory:
		return "copy"
	case name == GraphName:
		return "CUDA graph"
	}
	return firstMatch(families, name)
}
