package document

import (
	"slices"

	"github.com/goccy/go-yaml/token"
)

const (
	maxBytes         = 1 << 20
	maxExpandedBytes = 4 * maxBytes
	maxValues        = 100_000 // keys count too
	maxDepth         = 32
	maxKeys          = 2000 // in one mapping
	maxPathBytes     = 2000 // a key and those that it stands under

	tooLarge = "the text is over the limit of 1 MiB"
	tooMany  = "over the limit of 100,000 keys and values or 4 MiB, with aliases expanded"
)

var standardTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq"}

// A level is an open mapping or list.
type level struct {
	column    int // 0 inside brackets
	keys      int
	pathBytes int
}

// screen refuses what the parser would take quadratic time or memory over, and what it would misread.
func screen(tokens token.Tokens) *flaw {
	levels := []level{{column: -1}}
	var started, ended bool
	values := 0
	for _, t := range tokens {
		line := t.Position.Line
		switch t.Type {
		case token.CommentType:
			continue
		case token.DocumentHeaderType, token.DocumentEndType:
			// A directive, such as %YAML 1.2, comes before the document starts.
			if ended && t.Type == token.DocumentHeaderType {
				return flawAt(line, "a second document starts here; keep one in each file")
			}
			ended = started && len(levels) > 1 || started && t.Type == token.DocumentEndType
			started = true
			continue
		case token.MappingKeyType:
			return flawAt(line, `"? " starts a complex key; write key: value, or quote the text`)
		case token.TagType:
			if !slices.Contains(standardTags, t.Value) {
				return flawAt(line, "the tag %s has no meaning here; remove it, or quote the text", clip(t.Value))
			}
		case token.MappingStartType, token.SequenceStartType:
			levels = append(levels, level{pathBytes: levels[len(levels)-1].pathBytes})
		case token.MappingEndType, token.SequenceEndType:
			levels = levels[:max(1, len(levels)-1)]
		case token.SequenceEntryType:
			levels = enter(levels, t.Position.Column+1, "")
		case token.MappingValueType:
			if t.Prev != nil {
				levels = enter(levels, t.Prev.Position.Column, t.Prev.Value)
				levels[len(levels)-1].keys++
			}
		}
		top := levels[len(levels)-1]
		switch values++; {
		case ended:
			return flawAt(line, "a second document starts here; keep one in each file")
		case values > 2*maxValues:
			return flawAt(line, tooMany)
		case len(levels) > maxDepth:
			return flawAt(line, "nested deeper than the limit of %d levels", maxDepth)
		case top.keys > maxKeys:
			return flawAt(line, "over the limit of %d keys in one mapping", maxKeys)
		case top.pathBytes > maxPathBytes:
			return flawAt(line, "the key's path is over the limit of %d bytes", maxPathBytes)
		}
		started = true
	}
	return nil
}

// enter moves to the level of a key or a dash in the given column.
func enter(levels []level, column int, key string) []level {
	if levels[len(levels)-1].column != 0 {
		column = max(column, 1)
		for levels[len(levels)-1].column > column {
			levels = levels[:len(levels)-1]
		}
		if levels[len(levels)-1].column < column {
			levels = append(levels, level{column: column})
		}
	}
	levels[len(levels)-1].pathBytes = levels[len(levels)-2].pathBytes + len(key)
	return levels
}
