package jq

import (
	"encoding/json"
	"math"
	"math/big"
	"regexp/syntax"
	"strings"

	"github.com/itchyny/gojq"
)

// slot is the size of an element of an array.
const slot = 16

func number(v any) float64 {
	n, _ := gojq.ToFloat64(v) // The built-in reports an operand of another type.
	return n
}

// size estimates the bytes of a value, in memory or as JSON, were none of its parts shared.
// It stops counting past [MaxValue], which a value deeper than [MaxDepth] also is.
func size(v any) int { return addSize(0, v, 0) }

func addSize(total int, v any, depth int) int {
	if depth > MaxDepth {
		return MaxValue + 1
	}
	total += slot
	switch v := v.(type) {
	case string:
		total += len(v)
		for i := 0; i < len(v) && total <= MaxValue; i++ {
			if v[i] < ' ' || v[i] == 0x7f {
				total += len(`u0000`)
			} else if v[i] == '"' || v[i] == '\\' {
				total++
			}
		}
	case json.Number:
		total += len(v)
	case *big.Int:
		total += v.BitLen()
	case []any:
		for i := 0; i < len(v) && total <= MaxValue; i++ {
			total = addSize(total, v[i], depth+1)
		}
	case map[string]any:
		for key, item := range v {
			if total = addSize(addSize(total, key, depth), item, depth+1); total > MaxValue {
				break
			}
		}
	}
	return total
}

// pathSize estimates the bytes that setting a path may take.
func pathSize(path any) float64 {
	steps, _ := path.([]any)
	if len(steps) > MaxDepth {
		return math.Inf(1)
	}
	total := float64(size(path))
	for _, step := range steps {
		if index := number(step); index > 0 {
			total += index * slot
		}
	}
	return total
}

// productSize estimates the bytes of a * b.
func productSize(a, b any) float64 {
	if text, ok := a.(string); ok {
		return float64(len(text)) * number(b)
	} else if text, ok := b.(string); ok {
		return float64(len(text)) * number(a)
	} else if _, ok := b.(map[string]any); ok {
		return float64(size(b))
	}
	// Long integers are slow to multiply and to print long before they are large.
	return 64 * float64(size(a)+size(b))
}

// parseSize stands for the work of reading a regular expression. Ignoring case makes that slow for a
// Unicode class, and for a range that reaches beyond ASCII it takes a step for each character.
func parseSize(source string) float64 {
	weight := len(source) + 32*(strings.Count(source, `\p`)+strings.Count(source, `\P`))
	for _, end := range strings.Split(source, "-")[1:] {
		if strings.HasPrefix(end, `\x{`) || end != "" && end[0] >= 0xe0 {
			weight += 512
		}
	}
	return float64(weight) * MaxValue / MaxLength
}

// programSize estimates the bytes of a compiled regular expression, and of a search with it.
func programSize(re *syntax.Regexp) float64 {
	return instructions(re) * float64(512+slot*(re.MaxCap()+1))
}

// instructions estimates the length of a regular expression's program, in which repeats are written out.
func instructions(re *syntax.Regexp) float64 {
	total := 1.0
	if re.Op == syntax.OpLiteral {
		total = float64(len(re.Rune))
	}
	for _, sub := range re.Sub {
		total += instructions(sub)
	}
	return total * float64(max(1, re.Min, re.Max))
}
